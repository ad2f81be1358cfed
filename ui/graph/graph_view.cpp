#include "ui/graph/graph_view.h"

#include "ui/style/qt_text.h"
#include "ui/style/theme.h"

#include <QApplication>
#include <QKeyEvent>
#include <QScrollBar>
#include <QToolTip>

#include <cmath>

namespace layerscope {

GraphView::GraphView(QWidget* parent) : QGraphicsView(parent) {
    setObjectName("graph");
    setAccessibleName(tr("Graph"));
    setScene(new QGraphicsScene(this));
    setAcceptDrops(false);
    viewport()->setAcceptDrops(false);
    setDragMode(ScrollHandDrag);
    setViewportUpdateMode(FullViewportUpdate);
}

int GraphView::nodeOf(BoxIndex box) const {
    for (int node = 0; m_picture && box && node < std::ssize(m_picture->nodes); ++node) {
        if (const Graph::Item& item = m_picture->graph.items[node]; item.boxes[0] == box || item.repeat == box)
            return node;
    }
    return -1;
}

void GraphView::setPicture(std::shared_ptr<const Picture> picture, BoxIndex kept) {
    const auto topOf = [this](int node) {
        const QRectF area = areaOf(m_picture->nodes[node]);
        return mapFromScene(area.center().x(), area.top());
    };
    const std::optional before = nodeOf(kept) >= 0 ? std::optional(topOf(nodeOf(kept))) : std::nullopt;
    m_picture = std::move(picture);
    m_message.clear();
    m_marks = {.selected = nodeOf(kept), .hasSigns = true};
    setSceneRect(0, 0, m_picture->width, m_picture->height);
    if (before && m_marks.selected >= 0) {
        const QPoint moved = topOf(m_marks.selected) - *before;
        horizontalScrollBar()->setValue(horizontalScrollBar()->value() + moved.x());
        verticalScrollBar()->setValue(verticalScrollBar()->value() + moved.y());
        // A frame may be far wider than the view, with nothing at the middle of its top.
        const auto first = std::find_if(m_picture->nodes.begin() + m_marks.selected, m_picture->nodes.end(),
                                        [](const Picture::Node& node) { return node.look != Picture::Look::Frame; });
        if (first != m_picture->nodes.end())
            ensureVisible(areaOf(*first), 20, 20);
    }
    viewport()->update();
}

void GraphView::setMessage(const QString& text) {
    m_picture.reset();
    m_message = text;
    m_marks.selected = -1;
    setSceneRect(0, 0, 1, 1);
    viewport()->update();
}

void GraphView::select(int node) {
    m_marks.selected = node;
    if (node >= 0) {
        const QRectF area = areaOf(m_picture->nodes.at(node));
        constexpr double heading = 34; // a frame may be larger than the view
        ensureVisible(area.left(), area.top(), std::min(area.width(), 10 * heading), heading, 20, 20);
        setAccessibleDescription(qtText(m_picture->nodes[node].description));
    }
    viewport()->update();
}

void GraphView::choose(int node) {
    select(node);
    emit nodeChosen(node);
}

void GraphView::markFound(std::set<int> nodes) {
    m_marks.found = std::move(nodes);
    viewport()->update();
}

void GraphView::zoomBy(double factor) {
    const double now = transform().m11();
    const double bounded = std::clamp(now * factor, 0.002, 4.0) / now;
    scale(bounded, bounded);
}

void GraphView::fit(bool staysReadable) {
    if (!m_picture)
        return;
    constexpr double readable = 0.8;
    constexpr double largest = 1.15;
    const QSize room = maximumViewportSize() - QSize(2, 2);
    const double whole = std::min({room.width() / m_picture->width, room.height() / m_picture->height, largest});
    zoomBy(std::max(whole, staysReadable ? readable : 0) / transform().m11());
    centerOn(m_picture->nodes.empty() ? 0 : areaOf(m_picture->nodes[0]).center().x(), 0);
}

void GraphView::drawForeground(QPainter* painter, const QRectF& visible) {
    if (m_picture)
        return paintPicture(*painter, *m_picture, palette(), visible, m_marks);
    painter->resetTransform();
    painter->setPen(mutedText(palette()));
    painter->drawText(viewport()->rect().adjusted(20, 0, -20, 0), Qt::AlignCenter | Qt::TextWordWrap, m_message);
}

/// The innermost, since a frame comes before what it holds.
int GraphView::nodeAt(const QPoint& pixel) const {
    for (int node = m_picture ? static_cast<int>(m_picture->nodes.size()) : 0; node-- > 0;) {
        if (areaOf(m_picture->nodes[node]).contains(mapToScene(pixel)))
            return node;
    }
    return -1;
}

bool GraphView::viewportEvent(QEvent* event) {
    if (event->type() != QEvent::ToolTip)
        return QGraphicsView::viewportEvent(event);
    const auto* help = static_cast<QHelpEvent*>(event);
    const int node = nodeAt(help->pos());
    QToolTip::showText(help->globalPos(),
                       node < 0 ? QString() : toolTipText(qtText(m_picture->nodes[node].description)), this);
    return true;
}

void GraphView::mousePressEvent(QMouseEvent* event) {
    m_pressedAt = event->pos();
    QGraphicsView::mousePressEvent(event);
}

void GraphView::mouseReleaseEvent(QMouseEvent* event) {
    QGraphicsView::mouseReleaseEvent(event);
    const auto pressed = std::exchange(m_pressedAt, std::nullopt);
    const int node = nodeAt(event->pos());
    if (!pressed || node < 0 || (event->pos() - *pressed).manhattanLength() >= QApplication::startDragDistance())
        return;
    m_marks.selected = node; // without scrolling, which would move it from under a double click
    viewport()->update();
    emit nodeChosen(node);
    if (signOf(m_picture->nodes[node]).contains(mapToScene(event->pos())))
        emit toggleRequested(node);
}

void GraphView::mouseDoubleClickEvent(QMouseEvent* event) {
    if (const int node = nodeAt(event->pos());
        node >= 0 && !signOf(m_picture->nodes[node]).contains(mapToScene(event->pos())))
        emit toggleRequested(node);
}

void GraphView::wheelEvent(QWheelEvent* event) {
    if (!event->modifiers().testFlag(Qt::ControlModifier))
        return QGraphicsView::wheelEvent(event);
    constexpr double unitsInDoubling = 480;
    setTransformationAnchor(AnchorUnderMouse);
    zoomBy(std::exp2(event->angleDelta().y() / unitsInDoubling));
    setTransformationAnchor(AnchorViewCenter);
}

void GraphView::keyPressEvent(QKeyEvent* event) {
    constexpr double step = 1.25;
    const int node = m_marks.selected;
    const int last = m_picture ? static_cast<int>(m_picture->nodes.size()) - 1 : -1;
    const int key = last < 0 ? 0 : event->key();
    if (key == Qt::Key_Down || key == Qt::Key_Up)
        choose(std::clamp(node + (key == Qt::Key_Down ? 1 : -1), 0, last));
    else if (key == Qt::Key_Home || key == Qt::Key_End)
        choose(key == Qt::Key_Home ? 0 : last);
    else if (key == Qt::Key_Plus || key == Qt::Key_Equal || key == Qt::Key_Minus)
        zoomBy(key == Qt::Key_Minus ? 1 / step : step);
    else if (key == Qt::Key_0)
        fit(false);
    else if (node >= 0 && key == Qt::Key_Right && m_picture->graph.items[node].isFrame)
        choose(node + 1);
    else if (node >= 0 &&
             (key == Qt::Key_Right || key == Qt::Key_Return || key == Qt::Key_Enter || key == Qt::Key_Space))
        emit toggleRequested(node);
    else if (node >= 0 && key == Qt::Key_Left)
        emit closeRequested(node);
    else if (node >= 0 && key == Qt::Key_U)
        emit unfoldRequested(node);
    else
        QGraphicsView::keyPressEvent(event);
}

} // namespace layerscope
