// Draws a timeline. Its cost depends on the number of pixels, not on the number of spans.
#pragma once

#include "ui/pages/timeline/timeline_scene.h"

#include <QPainter>
#include <QPalette>

namespace layerscope {

/// Where things are in the view.
struct TimelineFrame {
    static constexpr int titlesWidth = 190;
    static constexpr int rulerHeight = 22;

    QSize size;
    int laneHeight = 18;
    /// 0 without memory.
    int memoryHeight = 0;
    /// How many pixels of the lanes are above the view.
    int scrolled = 0;
    /// The time at the left edge, and across the view, in nanoseconds.
    double start = 0;
    double length = 1;

    QRect lanesRect() const {
        return {titlesWidth, rulerHeight, std::max(1, size.width() - titlesWidth),
                size.height() - rulerHeight - memoryHeight};
    }
    double xOf(Nanoseconds time) const {
        return titlesWidth + (static_cast<double>(time) - start) / length * lanesRect().width();
    }
    Nanoseconds timeAt(double x) const {
        return std::llround(start + (x - titlesWidth) * length / lanesRect().width());
    }
    int topOf(std::size_t lane) const { return rulerHeight + static_cast<int>(lane) * laneHeight - scrolled; }
};

/// What the user has marked.
struct TimelineMarks {
    SpanPlace selected;
    /// Spans that it does not match are pale.
    std::optional<SpanFilter> filter;
    std::optional<TimeRange> range;
};

/// Of a kernel, of communication or of a copy.
QColor gpuWorkColour(SpanKind kind);

/// The lane that has this span; unset if it is nested too deeply to be drawn.
std::optional<std::size_t> laneOf(const TimelineScene& scene, SpanPlace place);

void paintTimeline(QPainter& painter, const QPalette& palette, const TimelineScene& scene, const TimelineFrame& frame,
                   const TimelineMarks& marks);

} // namespace layerscope
