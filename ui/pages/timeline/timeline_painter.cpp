#include "ui/pages/timeline/timeline_painter.h"

#include "core/base/units.h"
#include "ui/style/qt_text.h"
#include "ui/style/theme.h"

#include <QObject>

#include <algorithm>
#include <cmath>

namespace layerscope {
namespace {

QColor colourOf(const Timeline& timeline, const Span& span) {
    switch (span.kind) {
    case SpanKind::Step:
    case SpanKind::Annotation:
    case SpanKind::Launch:
        return {190, 190, 190};
    case SpanKind::Module:
        return span.phase == Phase::Backward ? QColor(226, 190, 214) : QColor(176, 208, 232);
    case SpanKind::Communication:
    case SpanKind::Copy:
    case SpanKind::Kernel:
        return gpuWorkColour(span.kind);
    default:
        return span.work ? familyColour(timeline.works[span.work].family) : QColor(222, 208, 176);
    }
}

class TimelinePainter {
public:
    TimelinePainter(QPainter& painter, const QPalette& palette, const TimelineScene& scene, const TimelineFrame& frame,
                    const TimelineMarks& marks)
        : m_painter(painter), m_palette(palette), m_scene(scene), m_timeline(*scene.timeline), m_frame(frame),
          m_marks(marks), m_area(frame.lanesRect()),
          m_rule(blend(palette.color(QPalette::Base), palette.color(QPalette::Text), 0.15F)) {}

    void paint() {
        paintRuler();
        m_painter.setClipRect(0, m_area.top(), m_frame.size.width(), m_area.height());
        for (std::size_t lane = m_frame.scrolled / m_frame.laneHeight;
             lane < m_scene.lanes.size() && m_frame.topOf(lane) <= m_area.bottom(); ++lane) {
            paintTitle(m_scene.lanes[lane], m_frame.topOf(lane));
            paintLane(m_scene.lanes[lane], m_frame.topOf(lane));
        }
        m_painter.setClipRect(m_area);
        paintSelection();
        m_painter.setClipping(false);
        if (m_frame.memoryHeight > 0)
            paintMemory();
        if (m_marks.range) {
            QColor tint = m_palette.color(QPalette::Highlight);
            tint.setAlphaF(0.25F);
            m_painter.fillRect(QRect(QPoint(pixelOf(m_marks.range->start), 0),
                                     QPoint(pixelOf(m_marks.range->end), m_frame.size.height())),
                               tint);
        }
    }

private:
    int pixelOf(Nanoseconds time) const {
        return static_cast<int>(std::clamp<double>(m_frame.xOf(time), m_area.left(), m_area.right() + 1));
    }

    QRect boxOf(const Span& span, int top) const {
        const int left = pixelOf(span.start);
        return {left, top + 1, std::max(1, pixelOf(span.end()) - left), m_frame.laneHeight - 1};
    }

    void paintRuler() {
        constexpr double leastPixels = 110;
        const double least = std::max(1.0, m_frame.length * leastPixels / m_area.width());
        const double decade = std::pow(10, std::floor(std::log10(least)));
        const double step = decade * (least <= 2 * decade ? 2 : least <= 5 * decade ? 5 : 10);
        const int decimals = std::max(0, 6 - static_cast<int>(std::floor(std::log10(step))));
        m_painter.setPen(mutedText(m_palette));
        for (auto tick = std::llround(std::ceil(m_frame.start / step));
             static_cast<double>(tick) * step <= m_frame.start + m_frame.length; ++tick) {
            const Nanoseconds time = std::llround(static_cast<double>(tick) * step);
            m_painter.fillRect(pixelOf(time), 4, 1, m_frame.size.height(), m_rule);
            m_painter.drawText(QRect(pixelOf(time) + 4, 0, 200, TimelineFrame::rulerHeight), Qt::AlignVCenter,
                               QString::number(millisecondsIn(time), 'f', decimals) + " ms");
        }
    }

    void paintTitle(const Lane& lane, int top) {
        if (lane.title.empty())
            return;
        m_painter.fillRect(0, top, m_frame.size.width(), 1, m_rule);
        const QRect box(6, top, TimelineFrame::titlesWidth - 10, m_frame.laneHeight);
        m_painter.setPen(m_palette.color(QPalette::Text));
        m_painter.drawText(box, Qt::AlignVCenter | Qt::TextSingleLine,
                           m_painter.fontMetrics().elidedText(qtText(lane.title), Qt::ElideMiddle, box.width()));
    }

    /// Of the spans that end in one pixel only the first is drawn.
    void paintLane(const Lane& lane, int top) {
        const auto& spans = m_timeline.tracks[lane.track].spans;
        const Nanoseconds end = m_frame.timeAt(m_area.right() + 1);
        for (std::size_t place = firstEndingAfter(m_timeline, lane, m_frame.timeAt(m_area.left()));
             place < lane.spans.size() && spans[lane.spans[place]].start < end;) {
            const Span& span = spans[lane.spans[place]];
            const QRect box = boxOf(span, top);
            paintSpan(span, box);
            place = firstEndingAfter(m_timeline, lane, m_frame.timeAt(box.right() + 1), place + 1);
        }
    }

    void paintSpan(const Span& span, const QRect& box) {
        const bool pale = m_marks.filter && !m_marks.filter->matches(span);
        const QColor colour = blend(colourOf(m_timeline, span), m_palette.color(QPalette::Base), pale ? 0.85F : 0);
        m_painter.fillRect(box.width() > 3 ? box.adjusted(0, 0, -1, 0) : box, colour);
        if (constexpr int leastForText = 28; box.width() < leastForText)
            return;
        const QRect text = box.adjusted(3, 0, -2, 0);
        m_painter.setPen(pale                        ? mutedText(m_palette)
                         : qGray(colour.rgb()) < 130 ? QColor(Qt::white)
                                                     : QColor(Qt::black));
        m_painter.drawText(
            text, Qt::AlignVCenter | Qt::TextSingleLine,
            m_painter.fontMetrics().elidedText(
                m_scene.labelOf(span), span.kind == SpanKind::Module ? Qt::ElideLeft : Qt::ElideRight, text.width()));
    }

    /// Returns its middle; unset if it is not drawn.
    std::optional<QPointF> outline(SpanPlace place) {
        const auto lane = laneOf(m_scene, place);
        if (!lane)
            return std::nullopt;
        const Span& span = m_timeline.at(place);
        const double left = std::clamp(m_frame.xOf(span.start), -1e5, 1e5);
        const QRectF box(left, m_frame.topOf(*lane) + 1, std::clamp(m_frame.xOf(span.end()), -1e5, 1e5) - left,
                         m_frame.laneHeight - 1);
        m_painter.drawRect(box);
        return QPointF(left, box.center().y());
    }

    void paintSelection() {
        if (!m_marks.selected)
            return;
        m_painter.setPen(QPen(m_palette.color(QPalette::Text), 2));
        const auto selected = outline(m_marks.selected);
        const SpanPlace link = m_timeline.at(m_marks.selected).link;
        if (const auto launch = link && m_timeline.tracks[m_marks.selected.track].device ? outline(link) : std::nullopt;
            launch && selected) {
            m_painter.setRenderHint(QPainter::Antialiasing);
            m_painter.drawLine(*launch, *selected);
            m_painter.setRenderHint(QPainter::Antialiasing, false);
        }
    }

    /// Each pixel shows the most that was in use during it.
    void paintMemory() {
        const QRect strip(m_area.left(), m_area.bottom() + 5, m_area.width(), m_frame.memoryHeight - 6);
        m_painter.fillRect(0, m_area.bottom() + 1, m_frame.size.width(), 1, mutedText(m_palette));
        m_painter.setPen(m_palette.color(QPalette::Text));
        const QString most = qtText(bytesText(m_scene.mostBytes));
        m_painter.drawText(QRect(6, strip.top(), TimelineFrame::titlesWidth - 10, strip.height()), Qt::TextWordWrap,
                           qtText(m_timeline.memoryTitle) + '\n' +
                               (m_timeline.memoryIsRelative ? QObject::tr("change since the start, up to %1")
                                                            : QObject::tr("allocated, up to %1"))
                                   .arg(most));
        const auto& samples = m_timeline.memory;
        const double scale = strip.height() / std::max(1.0, static_cast<double>(m_scene.mostBytes) -
                                                                static_cast<double>(m_scene.leastBytes));
        const QColor colour = blend(memoryPartColour(0), m_palette.color(QPalette::Base), 0.4F);
        auto next = std::partition_point(samples.begin(), samples.end(), [&](const MemorySample& it) {
            return it.time <= m_frame.timeAt(strip.left());
        });
        for (int x = strip.left(); x <= strip.right(); ++x) {
            std::int64_t bytes = next == samples.begin() ? m_scene.leastBytes : std::prev(next)->allocatedBytes;
            for (const Nanoseconds end = m_frame.timeAt(x + 1); next != samples.end() && next->time < end; ++next)
                bytes = std::max(bytes, next->allocatedBytes);
            const int height =
                static_cast<int>((static_cast<double>(bytes) - static_cast<double>(m_scene.leastBytes)) * scale);
            m_painter.fillRect(x, strip.bottom() + 1 - height, 1, height, colour);
        }
    }

    QPainter& m_painter;
    const QPalette& m_palette;
    const TimelineScene& m_scene;
    const Timeline& m_timeline;
    const TimelineFrame& m_frame;
    const TimelineMarks& m_marks;
    const QRect m_area;
    const QColor m_rule;
};

} // namespace

QColor gpuWorkColour(SpanKind kind) {
    return memoryPartColour(kind == SpanKind::Communication ? 3 : kind == SpanKind::Copy ? 2 : 0);
}

std::optional<std::size_t> laneOf(const TimelineScene& scene, SpanPlace place) {
    for (std::size_t index = 0; index < scene.lanes.size(); ++index) {
        if (const Lane& lane = scene.lanes[index];
            lane.track == place.track && std::binary_search(lane.spans.begin(), lane.spans.end(), place.span))
            return index;
    }
    return std::nullopt;
}

void paintTimeline(QPainter& painter, const QPalette& palette, const TimelineScene& scene, const TimelineFrame& frame,
                   const TimelineMarks& marks) {
    TimelinePainter(painter, palette, scene, frame, marks).paint();
}

} // namespace layerscope
