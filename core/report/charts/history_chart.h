// Memory over epochs, steps or time, for any number of series of any number of runs.
#pragma once

#include "core/report/charts/chart.h"

namespace layerscope {

/// One series of a run's history, or one level of its forecast.
struct MemoryLine {
    /// It owns the series.
    std::shared_ptr<const Run> run;
    /// Its place among that run's lines.
    std::size_t place = 0;
    /// Null for a level, which holds in every epoch of its forecast.
    const MemorySeries* series = nullptr;
    std::int64_t level = 0;
    /// "peak allocated, reset each epoch". Where several runs share a chart, the caller adds the run's name.
    std::string label;
    Colour colour = Colour::ofSeries(0);
    /// It owns the series of a forecast that rises.
    std::shared_ptr<const MemorySeries> rising;

    bool sharesAxisWith(const MemoryLine& other) const {
        return !series || !other.series || series->xUnit == other.series->xUnit;
    }
};

/// The most telling one first. A recorded script has them by epoch and by step: `unit` chooses, or else its first line.
std::vector<MemoryLine> memoryLinesOf(const std::shared_ptr<const Run>& run, std::optional<XUnit> unit = std::nullopt);

/// Series i is line i, and the capacities of their devices follow. The lines must share their axis.
Chart historyChart(const Run& about, const std::vector<MemoryLine>& lines);

/// Whether its memory cannot vary, as in a forecast, or does not, as when Layerscope trains a sound model on even
/// batches.
bool isFlatOverEpochs(const Run& run);

/// Of one run alone, with a colour for each line. Of a job with many ranks it shows the first few.
Chart historyChart(const std::shared_ptr<const Run>& run, std::optional<XUnit> unit = std::nullopt);

} // namespace layerscope
