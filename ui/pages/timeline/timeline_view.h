// The timeline itself: what the mouse and the keys do to it.
#pragma once

#include "ui/pages/timeline/timeline_painter.h"

#include <QAbstractScrollArea>

namespace layerscope {

class TimelineView : public QAbstractScrollArea {
    Q_OBJECT

public:
    explicit TimelineView(QWidget* parent = nullptr);

    /// The zoom stays if the timeline is the same. Without a scene, `text` is shown.
    void setScene(std::shared_ptr<const TimelineScene> scene, const QString& text = {});
    void setFilter(std::optional<SpanFilter> filter);
    void setRange(std::optional<TimeRange> range);
    /// Brings it into view. None clears the selection.
    void select(SpanPlace place);
    /// Shows the selected span large, together with its launch if it has one.
    void zoomToSelection();
    void resetZoom();

    const TimelineFrame& frame() const { return m_frame; }
    const TimelineMarks& marks() const { return m_marks; }

signals:
    /// By a click or a key. None for a click on nothing.
    void spanChosen(layerscope::SpanPlace place);
    void rangeDragged(layerscope::TimeRange range);

protected:
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    bool viewportEvent(QEvent* event) override;

private:
    double duration() const;
    void showTimes(double start, double length);
    void zoom(double factor, double x);
    void layOut();
    SpanPlace spanAt(const QPoint& pixel) const;

    std::shared_ptr<const TimelineScene> m_scene;
    QString m_text;
    TimelineFrame m_frame;
    TimelineMarks m_marks;
    /// Where a drag began, or where a pan last was.
    QPoint m_anchor;
    bool m_draggingRange = false;
};

} // namespace layerscope
