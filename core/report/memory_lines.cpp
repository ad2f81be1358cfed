#include "core/report/memory_lines.h"

#include "core/report/forecast_report.h"
#include "core/report/summary.h"

namespace layerscope {

std::string MemoryLine::meaning() const {
    return series ? seriesText(*series) : std::string(nameOf(measures));
}

std::optional<std::int64_t> MemoryLine::capacityBytes() const {
    if (series)
        return series->capacityBytes;
    const auto card = run->card();
    return card ? std::optional(card->bytes) : std::nullopt;
}

std::string MemoryLine::deviceName() const {
    return series ? run->history->device : run->card().value_or(Card()).name;
}

std::vector<MemoryLine> memoryLinesOf(const std::shared_ptr<const Run>& run) {
    std::vector<MemoryLine> lines;
    if (run->history) {
        for (const MemorySeries& series : run->history->series)
            lines.push_back({run, lines.size(), &series, 0, series.measures});
    }
    for (const MemoryLevel& level : forecastLevels(*run))
        lines.push_back({run, lines.size(), nullptr, level.bytes, level.measures});
    return lines;
}

} // namespace layerscope
