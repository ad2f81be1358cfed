#include "ui/pages/timeline/timeline_view.h"

#include "ui/style/qt_text.h"
#include "ui/style/theme.h"

#include <QApplication>
#include <QHelpEvent>
#include <QScrollBar>
#include <QToolTip>

#include <algorithm>
#include <cmath>

namespace layerscope {
namespace {

/// The steps of the horizontal scroll bar across the whole timeline.
constexpr double scrollSteps = 1e8;
constexpr double shortestView = 100;
constexpr double zoomStep = 1.4;

} // namespace

TimelineView::TimelineView(QWidget* parent) : QAbstractScrollArea(parent) {
    setObjectName("timeline");
    setAccessibleName(tr("Timeline"));
    setFont(scaledFont(font(), 0.9));
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOn);
    connect(horizontalScrollBar(), &QScrollBar::actionTriggered, this,
            [this] { showTimes(horizontalScrollBar()->sliderPosition() / scrollSteps * duration(), m_frame.length); });
    connect(verticalScrollBar(), &QScrollBar::valueChanged, this, [this](int value) { m_frame.scrolled = value; });
}

void TimelineView::setScene(std::shared_ptr<const TimelineScene> scene, const QString& text) {
    const bool same = scene && m_scene && scene->run->label.id == m_scene->run->label.id;
    m_scene = std::move(scene);
    m_text = text;
    m_marks = {};
    layOut();
    if (!same) {
        verticalScrollBar()->setValue(0);
        resetZoom();
    }
}

void TimelineView::setFilter(std::optional<SpanFilter> filter) {
    m_marks.filter = std::move(filter);
    viewport()->update();
}

void TimelineView::setRange(std::optional<TimeRange> range) {
    if (!m_draggingRange)
        m_marks.range = range;
    viewport()->update();
}

void TimelineView::select(SpanPlace place) {
    m_marks.selected = place;
    viewport()->update();
    if (!place)
        return;
    const Span& span = m_scene->timeline->at(place);
    if (static_cast<double>(span.end()) < m_frame.start ||
        static_cast<double>(span.start) > m_frame.start + m_frame.length)
        showTimes(static_cast<double>(span.start) - m_frame.length / 2, m_frame.length);
    const QRect area = m_frame.lanesRect();
    if (const auto lane = laneOf(*m_scene, place);
        lane && (m_frame.topOf(*lane) < area.top() || m_frame.topOf(*lane + 1) > area.bottom()))
        verticalScrollBar()->setValue(m_frame.scrolled + m_frame.topOf(*lane) - area.center().y());
}

void TimelineView::zoomToSelection() {
    if (!m_marks.selected)
        return;
    const Timeline& timeline = *m_scene->timeline;
    const Span& span = timeline.at(m_marks.selected);
    const bool wasLaunched = span.link && timeline.tracks[m_marks.selected.track].device;
    const Nanoseconds start = wasLaunched ? std::min(span.start, timeline.at(span.link).start) : span.start;
    const auto length = static_cast<double>(span.end() - start);
    showTimes(static_cast<double>(start) - length / 4, 1.5 * length);
}

void TimelineView::resetZoom() {
    showTimes(0, duration());
}

double TimelineView::duration() const {
    return std::max(shortestView, m_scene ? static_cast<double>(m_scene->timeline->duration) : 0);
}

void TimelineView::showTimes(double start, double length) {
    m_frame.length = std::clamp(length, shortestView, duration());
    m_frame.start = std::clamp(start, 0.0, duration() - m_frame.length);
    const auto steps = [this](double time) { return static_cast<int>(time / duration() * scrollSteps); };
    horizontalScrollBar()->setRange(0, steps(duration() - m_frame.length));
    horizontalScrollBar()->setPageStep(std::max(1, steps(m_frame.length)));
    horizontalScrollBar()->setSingleStep(std::max(1, steps(m_frame.length / 10)));
    horizontalScrollBar()->setValue(steps(m_frame.start));
    viewport()->update();
}

/// The time under `x` stays there.
void TimelineView::zoom(double factor, double x) {
    const double share = (x - TimelineFrame::titlesWidth) / m_frame.lanesRect().width();
    const double length = std::clamp(m_frame.length / factor, shortestView, duration());
    showTimes(m_frame.start + share * (m_frame.length - length), length);
}

void TimelineView::layOut() {
    m_frame.size = viewport()->size();
    m_frame.laneHeight = fontMetrics().height() + 3;
    m_frame.memoryHeight = m_scene && !m_scene->timeline->memory.empty() ? 3 * m_frame.laneHeight + 6 : 0;
    const int height = m_frame.lanesRect().height();
    verticalScrollBar()->setRange(
        0, m_scene ? std::max(0, static_cast<int>(m_scene->lanes.size()) * m_frame.laneHeight - height) : 0);
    verticalScrollBar()->setPageStep(height);
    verticalScrollBar()->setSingleStep(m_frame.laneHeight);
    viewport()->update();
}

/// A span that is thinner than a pixel can be hit from two pixels away.
SpanPlace TimelineView::spanAt(const QPoint& pixel) const {
    const std::size_t index = (pixel.y() - m_frame.topOf(0)) / m_frame.laneHeight;
    if (!m_scene || !m_frame.lanesRect().contains(pixel) || index >= m_scene->lanes.size())
        return {};
    const Lane& lane = m_scene->lanes[index];
    for (const int reach : {0, 2}) {
        const std::size_t place = firstEndingAfter(*m_scene->timeline, lane, m_frame.timeAt(pixel.x() - reach));
        if (place < lane.spans.size() &&
            m_scene->timeline->at({lane.track, lane.spans[place]}).start <= m_frame.timeAt(pixel.x() + 1 + reach))
            return {lane.track, lane.spans[place]};
    }
    return {};
}

void TimelineView::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(viewport());
    painter.setFont(font());
    painter.setPen(mutedText(palette()));
    if (m_scene)
        paintTimeline(painter, palette(), *m_scene, m_frame, m_marks);
    else
        painter.drawText(viewport()->rect(), Qt::AlignCenter | Qt::TextWordWrap, m_text);
}

void TimelineView::resizeEvent(QResizeEvent* /*event*/) {
    layOut();
}

void TimelineView::wheelEvent(QWheelEvent* event) {
    const QPointF notches = QPointF(event->angleDelta()) / QWheelEvent::DefaultDeltasPerStep;
    if (event->position().x() < TimelineFrame::titlesWidth)
        QAbstractScrollArea::wheelEvent(event);
    else if (std::abs(notches.x()) > std::abs(notches.y()) || event->modifiers().testFlag(Qt::ShiftModifier))
        showTimes(m_frame.start - (notches.x() + notches.y()) * m_frame.length / 10, m_frame.length);
    else
        zoom(std::pow(zoomStep, notches.y()), event->position().x());
}

void TimelineView::keyPressEvent(QKeyEvent* event) {
    const int key = event->key();
    if (key == Qt::Key_Plus || key == Qt::Key_Equal || key == Qt::Key_W)
        zoom(zoomStep, m_frame.lanesRect().center().x());
    else if (key == Qt::Key_Minus || key == Qt::Key_S)
        zoom(1 / zoomStep, m_frame.lanesRect().center().x());
    else if (key == Qt::Key_A || key == Qt::Key_D)
        showTimes(m_frame.start + m_frame.length / (key == Qt::Key_A ? -10 : 10), m_frame.length);
    else if (key == Qt::Key_F)
        zoomToSelection();
    else
        QAbstractScrollArea::keyPressEvent(event);
}

void TimelineView::mousePressEvent(QMouseEvent* event) {
    m_anchor = event->pos();
}

void TimelineView::mouseMoveEvent(QMouseEvent* event) {
    const QPoint moved = event->pos() - m_anchor;
    if (!m_scene || event->buttons() == Qt::NoButton)
        return;
    if (!event->buttons().testFlag(Qt::LeftButton)) {
        m_anchor = event->pos();
        verticalScrollBar()->setValue(m_frame.scrolled - moved.y());
        showTimes(m_frame.start - moved.x() * m_frame.length / m_frame.lanesRect().width(), m_frame.length);
    } else if (m_draggingRange || std::abs(moved.x()) >= QApplication::startDragDistance()) {
        m_draggingRange = true;
        const auto timeAt = [this](int x) {
            return m_frame.timeAt(
                std::clamp(x, TimelineFrame::titlesWidth, std::max(TimelineFrame::titlesWidth, m_frame.size.width())));
        };
        m_marks.range = {timeAt(std::min(m_anchor.x(), event->pos().x())),
                         timeAt(std::max(m_anchor.x(), event->pos().x()))};
        viewport()->update();
    }
}

void TimelineView::mouseReleaseEvent(QMouseEvent* event) {
    if (event->button() != Qt::LeftButton || !m_scene)
        return;
    if (!std::exchange(m_draggingRange, false))
        emit spanChosen(spanAt(event->pos()));
    else if (m_marks.range)
        emit rangeDragged(*m_marks.range);
}

void TimelineView::mouseDoubleClickEvent(QMouseEvent* event) {
    m_anchor = event->pos();
    if (m_marks.selected)
        zoomToSelection();
    else
        resetZoom();
}

bool TimelineView::viewportEvent(QEvent* event) {
    if (event->type() != QEvent::ToolTip)
        return QAbstractScrollArea::viewportEvent(event);
    const auto* help = static_cast<QHelpEvent*>(event);
    const SpanPlace place = spanAt(help->pos());
    QToolTip::showText(help->globalPos(), place ? toolTipText(m_scene->describe(place)) : QString(), this);
    return true;
}

} // namespace layerscope
