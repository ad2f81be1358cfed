#include "core/imports/logs/series/findings.h"

#include <algorithm>
#include <cmath>

namespace layerscope {

Epoch& Findings::epoch(std::int64_t number) {
    if (epochs.size() >= 2 * SeriesBuilder::mostPoints && !epochs.contains(number))
        return m_overflow = {};
    Epoch& found = epochs[number];
    found.number = number;
    return found;
}

void Findings::addSeries(MemorySeries series, const SeriesBuilder& points) {
    if (points.empty())
        return;
    series.points = points.points();
    thinned |= points.thinned();
    log.history.series.push_back(std::move(series));
}

Log Findings::finish() && {
    bool anyMemory = false;
    for (const auto& series : log.history.series) {
        anyMemory |= series.points.empty(); // it is there to say that the amount is unknown
        const auto figure = epochFigureOf(series);
        for (const auto& [x, bytes] : series.points) {
            anyMemory |= bytes > 0;
            if (series.xUnit != XUnit::Epoch)
                continue;
            // Some trainers write 2.5 for the middle of an epoch.
            Epoch& target = epoch(std::llround(std::ceil(x)));
            if (figure)
                target.*figure = std::max((target.*figure).value_or(0), bytes);
        }
    }
    for (auto& [number, found] : epochs)
        log.history.epochs.push_back(std::move(found));
    if (!anyMemory)
        log.notes.push_back(
            {NoticeCode::LogReading, "This log shows no GPU memory in use. The training probably ran on a CPU."});
    if (thinned)
        log.notes.push_back(
            {NoticeCode::LogReading, "The log is long, so each point is the highest of a few neighbours."});
    if (droppedCutLine)
        log.notes.push_back({NoticeCode::LogReading, "The last line is cut off, and is left out."});
    return std::move(log);
}

} // namespace layerscope
