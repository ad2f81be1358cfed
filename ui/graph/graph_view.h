// Shows a picture of a graph, and turns the mouse and the keys into choices of its nodes.
#pragma once

#include "ui/graph/picture_painter.h"

#include <QGraphicsView>

namespace layerscope {

/// A node is named by its place in the picture, and -1 is none.
class GraphView : public QGraphicsView {
    Q_OBJECT

public:
    explicit GraphView(QWidget* parent = nullptr);

    /// The box `kept` stays where it is on the screen, if both pictures have it.
    void setPicture(std::shared_ptr<const Picture> picture, BoxIndex kept = {});
    /// In place of a picture.
    void setMessage(const QString& text);
    /// Null while it has none.
    const std::shared_ptr<const Picture>& picture() const { return m_picture; }
    const QString& message() const { return m_message; }

    int selected() const { return m_marks.selected; }
    /// It scrolls to the node, and emits nothing.
    void select(int node);
    void markFound(std::set<int> nodes);
    void zoomBy(double factor);
    /// With `staysReadable`, a long picture is shown from its top instead of whole.
    void fit(bool staysReadable);

signals:
    void nodeChosen(int node);
    void toggleRequested(int node);
    void closeRequested(int node);
    void unfoldRequested(int node);

protected:
    void drawForeground(QPainter* painter, const QRectF& visible) override;
    bool viewportEvent(QEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    int nodeAt(const QPoint& pixel) const;
    int nodeOf(BoxIndex box) const;
    void choose(int node);

    std::shared_ptr<const Picture> m_picture;
    QString m_message;
    PictureMarks m_marks{.hasSigns = true};
    std::optional<QPoint> m_pressedAt;
};

} // namespace layerscope
