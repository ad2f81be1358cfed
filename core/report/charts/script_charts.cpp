#include "core/report/charts/script_charts.h"

#include "core/base/units.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace layerscope {
namespace {

const std::vector<Period>& periodsOf(const Run& run, XUnit unit) {
    return unit == XUnit::Epoch ? run.script.value().epochs : run.script.value().steps;
}

/// Step n reaches from n - 0.5 to n + 0.5, and one period may stand for several steps.
Interval placeOf(const Period& period, XUnit unit) {
    const double start = static_cast<double>(period.number) - 0.5;
    return {start, start + (unit == XUnit::Epoch ? 1 : std::max(1.0, static_cast<double>(period.steps)))};
}

std::string timeLines(const Period& period, XUnit unit) {
    std::string lines;
    for (const StepPart& part : stepParts)
        lines += fmt::format("\n{} {}", part.title, timeText(period.millisecondsInStep(period.seconds.*part.seconds)));
    if (const auto rate = period.samplesPerSecond())
        lines += fmt::format("\n{} samples a second", rateText(*rate));
    if (period.sampled)
        lines += unit == XUnit::Step && period.steps == 1 ? "\nSampling slowed this step."
                                                          : "\nSampling slowed some of its steps.";
    return lines;
}

std::string lossLine(const Period& period, XUnit /*unit*/) {
    return fmt::format("\nLoss {:g}", period.meanLoss().value_or(NAN));
}

/// Gives it its x axis, and tooltips that name the period and go on with `details`.
void alongPeriods(Chart& chart, const std::shared_ptr<const Run>& run, XUnit unit,
                  std::string (*details)(const Period&, XUnit)) {
    const std::vector<Period>& periods = periodsOf(*run, unit);
    chart.x = {
        std::string(titleOf(unit)), Unit::Number, {0.5, periods.empty() ? 1 : placeOf(periods.back(), unit).high}};
    chart.hitAt = [run, unit, details](const Chart::Pointer& pointer) -> Chart::Hit {
        const std::vector<Period>& all = periodsOf(*run, unit);
        const auto after = std::ranges::upper_bound(all, pointer.at.x, {},
                                                    [&](const Period& each) { return placeOf(each, unit).low; });
        if (after == all.begin())
            return {};
        const Period& period = *std::prev(after);
        return {(unit == XUnit::Step && period.steps > 1
                     ? fmt::format("The mean of {} steps from step {}", period.steps, period.number)
                     : fmt::format("{} {}", titleOf(unit), period.number)) +
                details(period, unit)};
    };
}

/// A loss that falls or explodes through several powers of ten gets a logarithmic axis.
Chart::Axis lossAxis(Interval losses) {
    const auto [low, high] = losses;
    if (low > 0 && high > 100 * low) {
        const double margin = std::pow(high / low, 0.1);
        return {.title = "Loss (log scale)", .range = {low / margin, high * margin}, .logarithmic = true};
    }
    const double margin = high > low ? 0.1 * (high - low) : std::max(0.5, 0.1 * std::abs(high));
    return {.title = "Loss", .range = {low - margin, high + margin}};
}

/// Crosses near the top, since such a loss has no place on the axis.
void markNotFinite(Chart& chart, const std::vector<Period>& periods, XUnit unit) {
    const auto [low, high] = chart.y.range;
    const double height = chart.y.logarithmic ? low * std::pow(high / low, 0.93) : low + 0.93 * (high - low);
    Chart::Series marks{.name = "NaN or infinite",
                        .mark = Chart::Mark::Points,
                        .colour = Colour::ofChange(true),
                        .symbol = Chart::Symbol::Cross};
    for (const Period& period : periods) {
        if (const auto [start, end] = placeOf(period, unit); !std::isfinite(period.meanLoss().value_or(0)))
            marks.points.push_back({(start + end) / 2, height});
    }
    if (marks.points.empty())
        return;
    chart.dividers.push_back(marks.points[0].x);
    chart.series.push_back(std::move(marks));
}

} // namespace

Chart stepTimeChart(const std::shared_ptr<const Run>& run, XUnit unit) {
    Chart chart = chartAbout(*run, "Time of each step", "time");
    const std::vector<Period>& periods = periodsOf(*run, unit);
    if (periods.empty())
        return chart;
    alongPeriods(chart, run, unit, timeLines);
    std::vector<Chart::Point> stack(periods.size() + 1);
    for (const StepPart& part : stepParts) {
        for (std::size_t i = 0; i < periods.size(); ++i) {
            stack[i] = {placeOf(periods[i], unit).low,
                        stack[i].y + periods[i].millisecondsInStep(periods[i].seconds.*part.seconds)};
        }
        stack.back() = {chart.x.range.high, stack[periods.size() - 1].y};
        chart.series.push_back(
            {std::string(part.title), Chart::Mark::Stack, Colour::ofStepPart(chart.series.size()), stack});
    }
    // A first step that compiles for a minute would flatten all others, so such a one runs off the top.
    stack.pop_back();
    std::ranges::sort(stack, {}, &Chart::Point::y);
    const double top = std::min(stack.back().y, 3 * stack[(stack.size() - 1) * 9 / 10].y);
    chart.y = {unit == XUnit::Epoch ? "Mean time of a step" : "Time of a step",
               Unit::Milliseconds,
               {0, 1.1 * std::max(1e-3, top)}};
    return chart;
}

Chart lossChart(const std::shared_ptr<const Run>& run, XUnit unit) {
    Chart chart = chartAbout(*run, "Loss", "loss");
    alongPeriods(chart, run, unit, lossLine);
    const std::vector<std::string>& optimizers = run->script.value().optimizers;
    for (std::size_t optimizer = 0; optimizer < std::max<std::size_t>(optimizers.size(), 1); ++optimizer) {
        std::vector<Chart::Point> points;
        for (const Period& period : periodsOf(*run, unit)) {
            const auto [start, end] = placeOf(period, unit);
            if (optimizer < period.losses.size() && period.stepsWithLoss > 0 && std::isfinite(period.losses[optimizer]))
                points.push_back(
                    {(start + end) / 2, period.losses[optimizer] / static_cast<double>(period.stepsWithLoss)});
        }
        std::string name =
            optimizers.size() > 1 ? fmt::format("optimizer {} ({})", optimizer + 1, optimizers[optimizer]) : "loss";
        if (!points.empty())
            chart.series.push_back(lineSeries(std::move(name), Colour::ofSeries(optimizer), std::move(points)));
    }
    chart.y = lossAxis(boundsOf(chart.series).y);
    markNotFinite(chart, periodsOf(*run, unit), unit);
    return chart;
}

} // namespace layerscope
