// The charts that set several runs side by side.
#pragma once

#include "core/analysis/compare/comparison.h"
#include "core/report/charts/chart.h"

namespace layerscope {

/// Runs, with what tells them apart in a chart. The baseline comes first.
struct ChartedRuns {
    /// Without `given` colours, each run takes that of its place.
    explicit ChartedRuns(Runs charted, std::vector<Colour> given = {});

    Runs runs;
    std::vector<std::string> labels;
    std::vector<Colour> colours;
    /// The conditions of each run, a line each.
    std::string caption;
};

// These two have a row of bars for each of `layers`, and their items are places in that list.

Chart layerCostChart(const ChartedRuns& charted, const std::vector<ComparedLayer>& layers, const Column& cost);
Chart layerSpeedupChart(const ChartedRuns& charted, const std::vector<ComparedLayer>& layers);

// These two are against the batch size. A run without a sweep has one point.

Chart throughputChart(const ChartedRuns& charted);
Chart batchMemoryChart(const ChartedRuns& charted);

/// The most telling line of each run's memory, if it has the same kind of x as the first.
Chart historiesChart(const ChartedRuns& charted);

} // namespace layerscope
