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
    return series;
}

/// While training goes on, the axis already has room for all its epochs.
Interval xRangeOf(const std::vector<MemoryLine>& lines) {
    std::optional<Interval> all;
    for (const MemoryLine& line : lines) {
        if (!line.series || line.series->points.empty())
            continue;
        const Run& run = *line.run;
        const bool growing = run.kind() == RunKind::Training && run.training() && run.history->ending.empty();
        const Interval own{line.series->points.front().x,
                           growing ? run.training()->settings.epochs : line.series->points.back().x};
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
        lines.push_back({run, lines.size(), nullptr, level.bytes, std::string(nameOf(level.measures))});
    return lines;
}

Chart historyChart(const Run& about, const std::vector<MemoryLine>& lines) {
    const auto measured = std::ranges::find_if(lines, &MemoryLine::series);
    const XUnit unit = measured == lines.end() ? XUnit::Epoch : measured->series->xUnit;
    Chart chart = chartAbout(about, fmt::format("Memory by {}", lowercase(titleOf(unit))), "memory");
    chart.x = {std::string(titleOf(unit)), unit == XUnit::Second ? Unit::Seconds : Unit::Number, xRangeOf(lines)};
    const auto levelAt = [&](std::int64_t bytes) {
        const auto y = static_cast<double>(bytes);
        return std::vector<Chart::Point>{{chart.x.range.low, y}, {chart.x.range.high, y}};
    };
    std::set<std::string> memories;
    for (const MemoryLine& line : lines) {
        memories.insert(kindOf(*line.run)->memoryName());
        chart.series.push_back(line.series ? measuredSeries(line)
                                           : Chart::Series{.name = line.label,
                                                           .colour = line.colour,
                                                           .points = levelAt(line.level),
                                                           .width = line.place == 0 ? 2.5 : 1,
                                                           .stroke = Chart::Stroke::Dashed});
    }
    chart.y = {capitalised(memories.size() == 1 ? *memories.begin() : "memory"), Unit::Bytes};
    describeNearestPoints(chart);

    // A capacity far above the lines would flatten them, so it comes into view only on zooming out.
    const double highest = std::max(1.0, boundsOf(chart.series).y.high);
    chart.y.range.high = 1.1 * highest;
    for (const auto& [bytes, device] : capacitiesOf(lines)) {
        const bool inView = static_cast<double>(bytes) <= 8 * highest;
        chart.series.push_back({.name = fmt::format("{} capacity, {}{}", device.empty() ? "device" : device,
                                                    bytesText(bytes), inView ? "" : " (above the chart)"),
                                .colour = Colour::muted(),
                                .points = levelAt(bytes),
                                .width = 1.2});
        if (inView)
            chart.y.range.high = std::max(chart.y.range.high, 1.1 * static_cast<double>(bytes));
    }
    return chart;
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
        line.label += line.series ? "" : " (forecast)";
        lines.push_back(std::move(line));
    }
    return historyChart(*run, lines);
}

} // namespace layerscope
