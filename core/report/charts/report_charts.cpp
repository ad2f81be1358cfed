#include "core/report/charts/report_charts.h"

#include "core/report/charts/comparison_charts.h"
#include "core/report/charts/history_chart.h"
#include "core/report/charts/layer_charts.h"
#include "core/report/charts/memory_charts.h"
#include "core/report/charts/script_charts.h"
#include "core/report/charts/svg.h"
#include "core/report/charts/tuning_chart.h"
#include "core/report/charts/value_charts.h"
#include "core/report/compare/model_changes.h"
#include "core/report/compare/verdict.h"
#include "core/report/tables/columns.h"

#include <algorithm>

namespace layerscope {
std::vector<Chart> chartsOf(const std::shared_ptr<const Run>& run) {
    std::vector<Chart> charts;
    if (run->forecast && (run->card() || run->forecast->cards.empty()))
        charts.push_back(fitChart(*run, *run->forecast));
    charts.push_back(errorChart(run));
    charts.push_back(tuningChart(*run));
    charts.push_back(historyChart(run));
    if (run->script) {
        const XUnit unit = run->script->hasEpochs() ? XUnit::Epoch : XUnit::Step;
        charts.push_back(stepTimeChart(run, unit));
        charts.push_back(lossChart(run, unit));
        charts.push_back(normChart(run, true));
        charts.push_back(normChart(run, false));
    }
    if (run->snapshot && run->snapshot->contents) {
        const DeviceMemory& memory = run->snapshot->contents->devices.at(0);
        charts.push_back(snapshotChart(*run, memory, levelsOf(memory)));
    }
    charts.push_back(stepChart(run));
    if (!run->settings.judgesValues())
        charts.push_back(icicleChart(run, sharedCostOf({run})));
    charts.push_back(rooflineChart(run));
    if (!run->sweep.empty()) {
        charts.push_back(throughputChart(ChartedRuns({run})));
        charts.push_back(batchMemoryChart(ChartedRuns({run})));
    }
    std::erase_if(charts, std::mem_fn(&Chart::empty));
    return charts;
}

std::vector<Chart> chartsOf(const Comparison& comparison, std::optional<int> depth) {
    const ChartedRuns charted(comparison.runs);
    const auto layers = layersAtDepth(comparison, depth ? *depth : suggestedDepth(comparison));
    std::vector<Chart> charts{layerCostChart(charted, layers, sharedCostOf(charted.runs)),
                              layerSpeedupChart(charted, layers), historiesChart(charted)};
    if (verdictOn(comparison).subject == ComparisonVerdict::Subject::Memory)
        std::rotate(charts.begin(), charts.end() - 1, charts.end());
    for (const auto& run : comparison.runs)
        charts.push_back(errorChart(run));
    if (std::ranges::any_of(charted.runs, [](const auto& run) { return !run->sweep.empty(); })) {
        charts.push_back(throughputChart(charted));
        charts.push_back(batchMemoryChart(charted));
    }
    std::erase_if(charts, std::mem_fn(&Chart::empty));
    return charts;
}

Section chartsSection(const std::vector<Chart>& charts) {
    Section section{.heading = "Charts"};
    for (const Chart& chart : charts)
        section.drawings.push_back({chart.title, svgText(chart)});
    return section;
}

} // namespace layerscope
