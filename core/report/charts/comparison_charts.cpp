#include "core/report/charts/comparison_charts.h"

#include "core/base/text.h"
#include "core/report/charts/batch_chart.h"
#include "core/report/charts/history_chart.h"
#include "core/report/compare/comparison_summary.h"
#include "core/report/compare/verdict.h"
#include "core/report/kinds/kind.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace layerscope {
namespace {

struct LayerBar {
    double value = 0;
    std::string text;
    std::optional<Interval> error;
    /// It gets a dot in place of a bar.
    bool withinNoise = false;
};

Chart chartAbout(const ChartedRuns& charted, std::string title, std::string subject) {
    return {std::move(title), charted.runs.at(0)->file, std::move(subject), charted.caption};
}

bool isForecast(const ChartedRuns& charted, std::size_t run) {
    return charted.runs[run]->origin == Origin::Forecast;
}

/// To the ends of a forecast's range, or else half of the spread each way. It stays above 0, for a logarithmic axis.
std::optional<Interval> errorOf(double value, std::optional<double> spread, std::optional<Interval> range) {
    if (!range && spread)
        range = {value - *spread / 2, value + *spread / 2};
    if (range)
        range->low = std::max(range->low, value / 10);
    return range;
}

/// Where one run's bars would vanish beside another's, as a GPU's do beside a CPU's, the axis becomes logarithmic.
void fitUnlikeRuns(Chart& chart) {
    constexpr double mostOnOneScale = 8;
    Interval longest{HUGE_VAL, 0};
    double shortest = HUGE_VAL;
    for (const Chart::Series& bars : chart.series) {
        if (bars.boxes.empty())
            continue;
        const auto [low, high] = std::ranges::minmax(bars.boxes, {}, [](const Chart::Box& bar) { return bar.x.high; });
        longest = {std::min(longest.low, high.x.high), std::max(longest.high, high.x.high)};
        shortest = std::min(shortest, low.x.high);
    }
    if (longest.high <= mostOnOneScale * longest.low)
        return;
    chart.x.logarithmic = true;
    chart.x.title += " (log scale)";
    chart.x.range = {std::max(shortest, longest.low / 1000) / 3, 1.5 * longest.high};
    for (Chart::Series& bars : chart.series) {
        for (Chart::Box& bar : bars.boxes)
            bar.x.low = std::min(chart.x.range.low, bar.x.high);
    }
}

/// Ratios are to the baseline, so it has no bar, and the others grow from 1.
void addLayerBars(Chart& chart, const ChartedRuns& charted, const std::vector<ComparedLayer>& layers,
                  const std::function<std::optional<LayerBar>(const ComparedLayer&, std::size_t run)>& barOf) {
    const bool ratios = chart.x.unit == Unit::Ratio;
    const std::size_t first = ratios ? 1 : 0;
    const double base = ratios ? 1 : 0;
    const double thickness = 0.8 / static_cast<double>(charted.runs.size() - first);
    std::vector<std::string> names(layers.size());
    std::ranges::transform(layers, names.begin(), layerLabel);
    std::vector<std::string> tooltips = names;
    Chart::Series unchanged{.name = "no change beyond the noise",
                            .mark = Chart::Mark::Points,
                            .colour = Colour::muted(),
                            .symbol = Chart::Symbol::Disc};
    for (std::size_t run = first; run < charted.runs.size(); ++run) {
        Chart::Series clear{charted.labels[run], Chart::Mark::Boxes, charted.colours[run]};
        clear.hatched = isForecast(charted, run) || (ratios && isForecast(charted, 0));
        for (std::size_t row = 0; row < layers.size(); ++row) {
            const auto bar = barOf(layers[row], run);
            tooltips[row] += fmt::format("\n{}: {}", charted.labels[run], bar ? bar->text : "none");
            if (!bar)
                continue;
            const double top = static_cast<double>(row) - 0.4 + static_cast<double>(run - first) * thickness;
            const Interval length{std::min(base, bar->value), std::max(base, bar->value)};
            if (bar->withinNoise)
                unchanged.points.push_back({base, top + thickness / 2});
            else if (bar->value > 0)
                clear.boxes.push_back({length, {top, top + thickness}, "", bar->error});
        }
        chart.series.push_back(std::move(clear));
    }
    if (!unchanged.points.empty())
        chart.series.push_back(std::move(unchanged));
    else if (std::ranges::all_of(chart.series, [](const Chart::Series& each) { return each.boxes.empty(); }))
        return chart.series.clear();

    const auto [low, high] = boundsOf(chart.series).x;
    chart.x.range = {ratios ? std::min(low, 0.9) / 1.05 : 0, 1.08 * std::max(high, ratios ? 1.1 : 1e-9)};
    chart.x.logarithmic = ratios;
    if (!ratios)
        fitUnlikeRuns(chart);
    chart.x.motion = Chart::Motion::Fixed;
    const Interval rows{-0.5, static_cast<double>(layers.size()) - 0.5};
    chart.y = {.title = "Layer",
               .range = rows,
               .hasGrid = false,
               .limits = rows,
               .downward = true,
               .rowNames = std::move(names),
               .rowHeight = 6 * static_cast<int>(charted.runs.size()) + 4};
    chart.hitAt = [rows, tooltips = std::move(tooltips)](const Chart::Pointer& pointer) {
        const auto row = static_cast<int>(std::lround(pointer.at.y));
        return pointer.at.y > rows.low && pointer.at.y < rows.high ? Chart::Hit{tooltips[row], row} : Chart::Hit();
    };
    chart.highlightOf = [across = chart.x.range](int row) {
        return Chart::Series{.mark = Chart::Mark::Boxes,
                             .colour = Colour::tint().faded(0.6),
                             .boxes = {{across, {row - 0.5, row + 0.5}}}};
    };
}

void addSweeps(Chart& chart, const ChartedRuns& charted, double (*figureAt)(const SweepPoint&)) {
    chart.x = {.title = "Batch size", .unit = Unit::Number, .logarithmic = true};
    std::vector<Chart::Series> lines;
    for (std::size_t run = 0; run < charted.runs.size(); ++run) {
        std::vector<Chart::Point> points;
        for (const SweepPoint& point : batchPoints(*charted.runs[run]))
            points.push_back({static_cast<double>(point.batch), figureAt(point)});
        lines.push_back(lineSeries(charted.labels[run], charted.colours[run], std::move(points), run));
        lines.back().stroke = isForecast(charted, run) ? Chart::Stroke::Dashed : Chart::Stroke::Solid;
    }
    plotAgainstSize(chart, std::move(lines));
}

} // namespace

ChartedRuns::ChartedRuns(Runs charted, std::vector<Colour> given)
    : runs(std::move(charted)), labels(runLabels(runs)), colours(std::move(given)) {
    while (colours.size() < runs.size())
        colours.push_back(Colour::ofSeries(colours.size()));
    std::vector<std::string> lines;
    for (std::size_t run = 0; run < runs.size(); ++run)
        lines.push_back(fmt::format("{}: {} \u00b7 {}", labels[run], runs[run]->subject(), conditionsText(*runs[run])));
    caption = join(lines, "\n");
}

Chart layerCostChart(const ChartedRuns& charted, const std::vector<ComparedLayer>& layers, const Column& cost) {
    Chart chart = chartAbout(charted, fmt::format("{} of each layer", cost.title), std::string(cost.key));
    chart.x = {std::string(cost.title), cost.unit};
    addLayerBars(chart, charted, layers, [&](const ComparedLayer& layer, std::size_t run) -> std::optional<LayerBar> {
        const auto value = figureIn(layer, cost, run);
        if (!value)
            return std::nullopt;
        if (const auto& time = layer.rows[run]->time; time && cost.key == "time_ms")
            return LayerBar{*value, durationText(time), errorOf(*value, time->spread, time->range)};
        return LayerBar{*value, quantityText(*value, cost.unit)};
    });
    return chart;
}

Chart layerSpeedupChart(const ChartedRuns& charted, const std::vector<ComparedLayer>& layers) {
    Chart chart = chartAbout(charted, "Speed-up of each layer", "speedup");
    chart.x = {"Speed-up over " + charted.labels.at(0), Unit::Ratio};
    addLayerBars(chart, charted, layers, [&](const ComparedLayer& layer, std::size_t run) -> std::optional<LayerBar> {
        const auto speedup = layer.speedup(run);
        if (!speedup)
            return std::nullopt;
        return LayerBar{speedup->ratio, speedupText(speedup), errorOf(speedup->ratio, speedup->spread, speedup->range),
                        isNoise(charted.runs, layer, run)};
    });
    return chart;
}

Chart throughputChart(const ChartedRuns& charted) {
    Chart chart = chartAbout(charted, "Throughput against batch size", "throughput");
    chart.y = {"Samples a second", Unit::Rate};
    addSweeps(chart, charted, [](const SweepPoint& point) { return samplesPerSecond(point.batch, point.latency); });
    for (std::size_t run = 1; run < charted.runs.size(); ++run) {
        for (const auto& [batch, byBaseline] : overtakings(*charted.runs[0], *charted.runs[run]))
            markSize(chart, batch, charted.labels[byBaseline ? 0 : run] + " overtakes");
    }
    return chart;
}

Chart batchMemoryChart(const ChartedRuns& charted) {
    Chart chart = chartAbout(charted, "Memory against batch size", "batch-memory");
    chart.y = {"Peak memory", Unit::Bytes};
    addSweeps(chart, charted, [](const SweepPoint& point) { return static_cast<double>(point.peakBytes); });
    return chart;
}

Chart historiesChart(const ChartedRuns& charted) {
    std::vector<MemoryLine> lines;
    for (std::size_t run = 0; run < charted.runs.size(); ++run) {
        const auto own = memoryLinesOf(charted.runs[run]);
        if (own.empty() || !std::ranges::all_of(lines, [&](auto& line) { return line.sharesAxisWith(own[0]); }))
            continue;
        MemoryLine& line = lines.emplace_back(own[0]);
        line.label = charted.labels[run] + ": " + line.label;
        line.colour = charted.colours[run];
    }
    Chart chart = historyChart(lines.empty() ? *charted.runs.at(0) : *lines[0].run, lines);
    chart.caption = charted.caption;
    return chart;
}

} // namespace layerscope
