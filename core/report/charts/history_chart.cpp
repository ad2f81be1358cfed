#include "core/report/charts/history_chart.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/report/charts/labels.h"
#include "core/report/kinds/kind.h"
#include "core/report/sections/forecast.h"
#include "core/report/sections/history.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

namespace layerscope {
namespace {

std::string scriptSeriesLabel(const MemorySeries& series) {
    if (!series.name.ends_with("_bytes")) // a rank, a device, or validation
        return series.name + ", peak";
    return series.name == "held_bytes" ? "held at the end" : std::string(nameOf(series.measures));
}

std::string seriesLabel(const MemorySeries& series, const MemoryHistory& history) {
    if (epochFigureOf(series) == &Epoch::heldBytes)
        return "held at the epoch's end";
    const bool needsName = series.measures == Measures::Unknown ||
                           std::ranges::count(history.series, series.measures, &MemorySeries::measures) > 1;
    return needsName ? fmt::format("{} ({})", shortened(series.name, 40, true), seriesText(series))
                     : seriesText(series);
}

/// A run has one colour, so its series differ in stroke and symbol.
Chart::Series measuredSeries(const MemoryLine& line) {
    std::vector<Chart::Point> points;
    for (const auto& [x, bytes] : line.series->points)
        points.push_back({x, static_cast<double>(bytes)});
    Chart::Series series = lineSeries(line.label, line.colour, std::move(points), line.place);
    series.stroke = static_cast<Chart::Stroke>(line.place % 4);
    if (line.rising) {
        series.stroke = Chart::Stroke::Dashed;
        series.width = line.place == 0 ? 2.5 : 1;
        series.symbol = Chart::Symbol::Hollow;
    }
    return series;
}

double epochsOf(const Run& run) {
    const auto training = run.settings.training();
    return training ? training->epochs : 1;
}

/// A hollow point for each epoch. Along any other axis it is a level line.
Chart::Series forecastSeries(const MemoryLine& line, XUnit unit, Interval across) {
    constexpr double mostMarked = 60;
    const auto y = static_cast<double>(line.level);
    const double epochs = epochsOf(*line.run);
    Chart::Series series{
        .name = line.label, .colour = line.colour, .width = line.place == 0 ? 2.5 : 1, .stroke = Chart::Stroke::Dashed};
    if (unit != XUnit::Epoch || epochs > mostMarked) {
        const Interval ends = unit == XUnit::Epoch ? Interval{1, epochs} : across;
        series.points = {{ends.low, y}, {ends.high, y}};
        return series;
    }
    while (static_cast<double>(series.points.size()) < epochs)
        series.points.push_back({static_cast<double>(series.points.size()) + 1, y});
    series.symbol = Chart::Symbol::Hollow;
    return series;
}

/// From zero, unless a leak would then be lost in the top of the chart.
Interval yRangeOf(const Chart& chart, const std::vector<MemoryLine>& lines) {
    const auto [lowest, highest] = boundsOf(chart.series).y;
    const bool leaks = std::ranges::any_of(lines, [](const MemoryLine& it) { return !leakRateText(*it.run).empty(); });
    if (!leaks || lowest < 0.6 * highest)
        return {0, 1.1 * std::max(1.0, highest)};
    const double margin = std::max(0.15 * (highest - lowest), 0.015 * highest);
    return {lowest - margin, highest + margin};
}

/// While training goes on, the axis already has room for all its epochs.
Interval xRangeOf(const std::vector<MemoryLine>& lines, XUnit unit) {
    std::optional<Interval> all;
    for (const MemoryLine& line : lines) {
        const Run& run = *line.run;
        if (line.series ? line.series->points.empty() : unit != XUnit::Epoch)
            continue;
        const bool growing = run.kind() == RunKind::Training && run.history && run.history->ending.empty();
        const Interval own{line.series ? line.series->points.front().x : 1,
                           growing || !line.series ? epochsOf(run) : line.series->points.back().x};
        all = all ? Interval{std::min(all->low, own.low), std::max(all->high, own.high)} : own;
    }
    const auto [low, high] = all.value_or(Interval{1, 5});
    const double margin = high > low ? 0.02 * (high - low) : 0.5;
    return {low - margin, high + margin};
}

/// The devices' names, by their sizes.
std::map<std::int64_t, std::string> capacitiesOf(const std::vector<MemoryLine>& lines) {
    std::map<std::int64_t, std::string> capacities;
    for (const MemoryLine& line : lines) {
        if (line.series && line.series->capacityBytes)
            capacities.emplace(*line.series->capacityBytes, line.run->history->device);
        else if (const auto card = line.run->card())
            capacities.emplace(card->bytes, card->name);
    }
    return capacities;
}

} // namespace

std::vector<MemoryLine> memoryLinesOf(const std::shared_ptr<const Run>& run, std::optional<XUnit> unit) {
    std::vector<MemoryLine> lines;
    if (run->history) {
        for (const MemorySeries& series : run->history->series) {
            if (run->kind() != RunKind::Script)
                lines.push_back({run, lines.size(), &series, 0, seriesLabel(series, *run->history)});
            else if (series.xUnit == unit.value_or(run->history->series[0].xUnit))
                lines.push_back({run, lines.size(), &series, 0, scriptSeriesLabel(series)});
        }
    }
    for (const MemoryLevel& level : forecastLevels(*run))
        lines.push_back({.run = run,
                         .place = lines.size(),
                         .series = level.rising.get(),
                         .level = level.bytes,
                         .label = std::string(nameOf(level.measures)),
                         .rising = level.rising});
    return lines;
}

Chart historyChart(const Run& about, const std::vector<MemoryLine>& lines) {
    const auto measured = std::ranges::find_if(lines, &MemoryLine::series);
    const XUnit unit = measured == lines.end() ? XUnit::Epoch : measured->series->xUnit;
    Chart chart = chartAbout(about, fmt::format("Memory by {}", lowercase(titleOf(unit))), "memory");
    chart.x = {std::string(titleOf(unit)), unit == XUnit::Second ? Unit::Seconds : Unit::Number, xRangeOf(lines, unit)};
    const auto levelAt = [&](std::int64_t bytes) {
        const auto y = static_cast<double>(bytes);
        return std::vector<Chart::Point>{{chart.x.range.low, y}, {chart.x.range.high, y}};
    };
    std::set<std::string> memories;
    for (const MemoryLine& line : lines) {
        memories.insert(kindOf(*line.run)->memoryName());
        chart.series.push_back(line.series ? measuredSeries(line) : forecastSeries(line, unit, chart.x.range));
    }
    chart.y = {capitalised(memories.size() == 1 ? *memories.begin() : "memory"), Unit::Bytes};
    describeNearestPoints(chart);

    // A capacity far above the lines would flatten them, so it comes into view only on zooming out.
    chart.y.range = yRangeOf(chart, lines);
    const double highestInView = chart.y.range.high + 2 * (chart.y.range.high - chart.y.range.low);
    for (const auto& [bytes, device] : capacitiesOf(lines)) {
        const bool inView = static_cast<double>(bytes) <= highestInView;
        chart.series.push_back({.name = fmt::format("{} capacity, {}{}", device.empty() ? "device" : device,
                                                    bytesText(bytes), inView ? "" : " (above the chart)"),
                                .colour = Colour::muted(),
                                .points = levelAt(bytes),
                                .width = 1.2});
        if (inView)
            chart.y.range.high =
                std::max(chart.y.range.high, 1.1 * static_cast<double>(bytes) - 0.1 * chart.y.range.low);
    }
    return chart;
}

bool isFlatOverEpochs(const Run& run) {
    if (run.kind() != RunKind::Training || !run.history)
        return run.kind() == RunKind::Forecast && leakRateText(run).empty();
    // The first epoch may be short of the optimizer's state.
    return std::ranges::all_of(run.history->series, [](const MemorySeries& series) {
        return series.points.size() < 3 ||
               series.points.back().bytes - series.points[1].bytes <= series.points[1].bytes / 1000;
    });
}

Chart historyChart(const std::shared_ptr<const Run>& run, std::optional<XUnit> unit) {
    constexpr int mostRanks = 8;
    std::vector<MemoryLine> lines;
    int ranks = 0;
    for (MemoryLine& line : memoryLinesOf(run, unit)) {
        const bool isOfRank = line.label.starts_with("rank") || line.label.starts_with("process");
        if ((isOfRank && ++ranks > mostRanks) || (!lines.empty() && !line.sharesAxisWith(lines[0])))
            continue;
        line.colour = Colour::ofSeries(lines.size());
        line.label += run->forecast ? " (forecast)" : "";
        lines.push_back(std::move(line));
    }
    return historyChart(*run, lines);
}

} // namespace layerscope
