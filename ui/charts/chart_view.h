// Draws any Chart in the window's colours, and lets the user hover, click, drag and zoom.
#pragma once

#include "core/report/charts/chart.h"

#include <qcustomplot.h>

namespace layerscope {

class ChartView : public QCustomPlot {
    Q_OBJECT

public:
    /// The legend leaves this much free on its right.
    static constexpr int menuWidth = 26;

    explicit ChartView(QWidget* parent = nullptr);

    /// Plottable i is series i. An empty chart says `whyEmpty`. If the user has zoomed or panned, the view stays for a
    /// later stage of the same chart.
    void setChart(Chart chart, const QString& whyEmpty);
    const Chart& chart() const { return m_chart; }
    Chart::Hit hitAt(const QPoint& pixel) const;

    /// Marks one of the chart's items, and scrolls to it; -1 for none.
    void highlight(int item);
    void zoomToHighlight();
    void resetZoom();

    /// The chart as a file, under its caption and without its highlight. `extension` is "pdf", or else it is a PNG.
    /// Throws Error if it cannot be made.
    std::string exported(const QString& extension);

signals:
    void itemClicked(int item);

protected:
    bool event(QEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;

private:
    /// As when it is enabled, since it may be drawn while its tab is not.
    QColor textColour() const { return palette().color(QPalette::Active, QPalette::Text); }
    bool hasRows() const { return !m_chart.y.rowNames.empty(); }
    /// The chart's own, or a screenful of its rows.
    QCPRange firstYRange() const;
    void redraw();
    void drawAxis(QCPAxis& drawn, const Chart::Axis& axis);
    void drawGuide(QPointF from, QPointF to, Qt::PenStyle stroke);
    QCPItemText* drawLabel(const Chart::Label& label);
    void drawLegend();
    void drawHighlight();

    Chart m_chart;
    QString m_whyEmpty;
    int m_highlighted = -1;
    Chart::Series m_highlight;
    QPointer<QCPAbstractPlottable> m_drawnHighlight;
    std::optional<QPoint> m_pressedAt;
};

} // namespace layerscope
