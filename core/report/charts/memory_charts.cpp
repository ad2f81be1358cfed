#include "core/report/charts/memory_charts.h"

#include "core/base/units.h"
#include "core/report/charts/batch_chart.h"
#include "core/report/charts/labels.h"
#include "core/report/kinds/kind.h"
#include "core/report/sections/forecast.h"
#include "core/report/sections/history.h"

#include <fmt/format.h>

#include <algorithm>

namespace layerscope {
namespace {

void markPhases(Chart& chart, const std::vector<StepMoment>& moments) {
    constexpr std::size_t mostDividers = 200; // with many microbatches they would hide the chart
    for (std::size_t start = 0, end = 0; start < moments.size(); start = end) {
        while (end < moments.size() && moments[end].phase == moments[start].phase)
            ++end;
        const bool isLast = end == moments.size();
        if (start > 0 && (isLast || chart.dividers.size() < mostDividers))
            chart.dividers.push_back(static_cast<double>(start));
        // A label needs about a twelfth of the width. The last phase's label is right-aligned, so it always fits.
        if (isLast || (12 * (end - start) >= moments.size() && 6 * (moments.size() - start) >= moments.size())) {
            chart.labels.push_back({.text = std::string(nameOf(moments[start].phase)),
                                    .x = static_cast<double>(isLast ? end : start),
                                    .endsAtX = isLast,
                                    .colour = Colour::muted()});
        }
    }
}

Chart::Hit momentHit(const Run& run, double x) {
    if (x < 0 || x >= static_cast<double>(run.step.size()))
        return {};
    const StepMoment& moment = run.step[static_cast<std::size_t>(x)];
    std::string parts;
    for (const MemoryPart& part : memoryParts())
        parts.insert(0, fmt::format("\n{}: {}", part.title, bytesText(moment.*part.bytes)));
    return {fmt::format("{} in {}{}", bytesText(moment.total()), momentText(run, moment), parts),
            moment.layer ? std::optional(moment.layer.place()) : std::nullopt};
}

/// A box over each row of operators that belong to the layer or its children.
Chart::Series operatorsOf(const Run& run, RowIndex layer, Interval height) {
    Chart::Series shade{.mark = Chart::Mark::Boxes, .colour = Colour::tint()};
    for (std::size_t place = 0; layer > topRow && place < run.step.size(); ++place) {
        RowIndex above = run.step[place].layer;
        while (above > layer)
            above = run.layers[above].parent;
        if (above != layer)
            continue;
        const auto x = static_cast<double>(place);
        if (shade.boxes.empty() || shade.boxes.back().x.high < x)
            shade.boxes.push_back({{x, x}, height});
        shade.boxes.back().x.high = x + 1;
    }
    return shade;
}

Chart::Series levelSeries(std::string_view name, Chart::Mark mark, Colour colour, const std::vector<double>& xs,
                          const std::vector<std::int64_t>& bytes) {
    Chart::Series series{fmt::format("{}, up to {}", name, exactText(std::ranges::max(bytes), Unit::Bytes)), mark,
                         colour};
    series.points.reserve(bytes.size());
    for (std::size_t moment = 0; moment < bytes.size(); ++moment)
        series.points.push_back({xs[moment], static_cast<double>(bytes[moment])});
    if (bytes.size() == 1) // with no history, a level line
        series.points.push_back({1, series.points[0].y});
    return series;
}

Chart::Series forecastLine(const std::string& name, Colour colour, std::vector<Chart::Point> points,
                           std::size_t variant = 0) {
    Chart::Series line = lineSeries(name + " (forecast)", colour, std::move(points), variant);
    line.stroke = Chart::Stroke::Dashed;
    return line;
}

Chart servingChart(const Run& run, const Serving& serving, Colour colour) {
    Chart chart = chartAbout(run, "Sequences against context length", "serving");
    chart.x = {.title = "Context length", .unit = Unit::Number, .logarithmic = true};
    chart.y = {"Sequences at once", Unit::Count};
    std::vector<Chart::Point> limit;
    // Far shorter contexts would squeeze the rest against the axis.
    for (const auto& [tokens, sequences] : serving.byContext) {
        if (serving.cacheBytes > 0 && (8 * tokens >= serving.contextTokens || serving.sequences == 0))
            limit.push_back({static_cast<double>(tokens), static_cast<double>(sequences)});
    }
    plotAgainstSize(chart, {forecastLine("the limit of " + cardText(run), colour, limit)});
    markSize(chart, serving.contextTokens,
             fmt::format("{} at {} tokens", groupedText(serving.sequences), groupedText(serving.contextTokens)));
    return chart;
}

} // namespace

Chart stepChart(const std::shared_ptr<const Run>& run) {
    Chart chart = chartAbout(*run, "Memory in one training step", "step");
    const std::vector<StepMoment>& moments = run->step;
    const StepMoment* peak = peakOf(moments);
    if (!peak)
        return chart;
    const Interval all{0, static_cast<double>(moments.size())};
    const Chart::Point top{static_cast<double>(peak - moments.data()) + 0.5, static_cast<double>(peak->total())};
    chart.x = {.title = "Operators of one step, in order",
               .unit = Unit::Number,
               .range = all,
               .hasGrid = false,
               .limits = all};
    chart.y = {.title = capitalised(kindOf(*run)->tensorMemoryName()),
               .unit = Unit::Bytes,
               .range = {0, 1.3 * std::max(1.0, top.y)}, // room for the labels
               .motion = Chart::Motion::Fixed};
    std::vector<Chart::Point> stack(moments.size() + 1);
    for (const MemoryPart& part : memoryParts()) {
        for (std::size_t i = 0; i < moments.size(); ++i)
            stack[i] = {static_cast<double>(i), stack[i].y + static_cast<double>(moments[i].*part.bytes)};
        stack.back() = {all.high, stack[moments.size() - 1].y};
        chart.series.push_back(
            {std::string(part.title), Chart::Mark::Stack, Colour::ofMemoryPart(chart.series.size()), stack});
    }
    markPhases(chart, moments);
    chart.series.push_back({.mark = Chart::Mark::Points, .points = {top}, .symbol = Chart::Symbol::Disc});
    chart.labels.push_back(
        {fmt::format("peak {}, in {}", bytesText(top.y), momentText(*run, *peak)), top.x, top.y, 2 * top.x > all.high});
    chart.hitAt = [run](const Chart::Pointer& pointer) { return momentHit(*run, pointer.at.x); };
    chart.highlightOf = [run, height = chart.y.range](int layer) { return operatorsOf(*run, RowIndex(layer), height); };
    return chart;
}

Chart snapshotChart(const Run& run, const DeviceMemory& memory, MemoryLevels levels, bool byTime) {
    Chart chart = chartAbout(run, "Memory through the snapshot's history", "memory");
    std::vector<double> xs{0};
    Chart::Series failures{.name = "Out of memory",
                           .mark = Chart::Mark::Points,
                           .colour = Colour::ofChange(true),
                           .symbol = Chart::Symbol::Cross};
    for (const MemoryEvent& event : memory.events) {
        xs.push_back(byTime ? std::max(xs.back(), static_cast<double>(event.microseconds) / 1e3) : xs.back() + 1);
        if (event.action == MemoryEvent::Action::OutOfMemory)
            failures.points.push_back({xs.back(), static_cast<double>(levels.reserved[xs.size() - 1])});
    }
    chart.series.push_back(levelSeries("Reserved", Chart::Mark::Steps, Colour::ofMemoryPart(3), xs, levels.reserved));
    chart.series.push_back(levelSeries("Requested", Chart::Mark::Area, Colour::ofMemoryPart(0), xs, levels.requested));
    if (!failures.points.empty())
        chart.series.push_back(std::move(failures));
    const double top = 1.08 * std::max(1.0, boundsOf(chart.series).y.high);
    chart.x = {byTime ? "Time since the first event" : "Events of the allocator, in order",
               byTime ? Unit::Milliseconds : Unit::Number,
               {0, 1.01 * (xs.back() > 0 ? xs.back() : 1)}};
    chart.y = {.title = "GPU memory", .unit = Unit::Bytes, .range = {0, top}, .motion = Chart::Motion::Fixed};
    chart.highlightOf = [xs, top](int moment) {
        const double x = xs[std::min<std::size_t>(moment, xs.size() - 1)];
        return Chart::Series{.points = {{x, 0}, {x, top}}, .stroke = Chart::Stroke::Dashed};
    };
    // Of the moments that share a pixel, a click means the one that is drawn highest.
    chart.hitAt = [xs = std::move(xs), levels = std::move(levels)](const Chart::Pointer& pointer) {
        const auto first = levels.requested.begin();
        const auto lastBefore = [&](double x) {
            return first + std::max<std::ptrdiff_t>(0, std::ranges::upper_bound(xs, x) - xs.begin() - 1);
        };
        const auto moment = std::max_element(lastBefore(pointer.at.x), lastBefore(pointer.next.x) + 1) - first;
        return Chart::Hit{fmt::format("After {} events\nRequested: {}\nReserved: {}", moment,
                                      exactText(levels.requested[moment], Unit::Bytes),
                                      exactText(levels.reserved[moment], Unit::Bytes)),
                          static_cast<int>(moment)};
    };
    return chart;
}

Chart fitChart(const Run& run, const Forecast& forecast, Colour colour) {
    if (forecast.serving)
        return servingChart(run, *forecast.serving, colour);
    Chart chart = chartAbout(run, "Memory against batch size", "forecast");
    chart.x = {"Batch size", Unit::Number};
    chart.y = {"GPU memory", Unit::Bytes};
    const std::int64_t context = run.settings.as<ForecastTask>()->contextBytes;
    // The search may have overshot by far, which would squeeze the rest into a corner.
    const std::int64_t shown = std::max(2 * forecast.largestBatch.value_or(0) + 1, forecast.peaks.batch);
    std::vector<Chart::Point> allocated;
    std::vector<Chart::Point> reserved;
    for (const auto& peaks : forecast.byBatch.empty() ? std::vector{forecast.peaks} : forecast.byBatch) {
        if (peaks.batch > shown)
            continue;
        allocated.push_back({static_cast<double>(peaks.batch), static_cast<double>(peaks.allocatedBytes + context)});
        reserved.push_back({static_cast<double>(peaks.batch), static_cast<double>(peaks.reservedBytes + context)});
    }
    if (const auto card = run.card()) {
        chart.levels.push_back(static_cast<double>(card->bytes));
        chart.labels.push_back({.text = cardText(run), .y = chart.levels.back()});
    }
    plotAgainstSize(chart, {forecastLine("allocated + context", colour, allocated),
                            forecastLine("reserved + context", Colour::ofFamily(Family::Other), reserved, 1)});
    if (forecast.largestBatch > 0)
        markSize(chart, *forecast.largestBatch, fmt::format("largest: {}", *forecast.largestBatch));
    return chart;
}

} // namespace layerscope
