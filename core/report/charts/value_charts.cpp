#include "core/report/charts/value_charts.h"

#include "core/base/text.h"
#include "core/base/units.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace layerscope {
namespace {

std::vector<const Row*> rowsWithErrors(const Run& run) {
    std::vector<const Row*> rows;
    for (const Row& row : run.layers) {
        if (row.values && (row.values->error || row.values->ownError))
            rows.push_back(&row);
    }
    std::ranges::stable_sort(rows, {},
                             [](const Row* row) { return std::pair(row->path.empty(), row->values.value().order); });
    return rows;
}

std::string errorTooltip(const Row& row) {
    std::string text = row.path.empty() ? "The output" : row.path;
    for (const char* key : {"error", "own_error", "max_abs", "nonfinite"}) {
        if (const Column& figure = column(key); numberIn(figure.cell(row)))
            text += fmt::format("\n{} {}", figure.title, displayText(figure.cell(row), figure.unit));
    }
    return text;
}

/// From dark blue over green to yellow, which reads in grey and with any common colour blindness.
Colour heatColour(double share) {
    constexpr std::array<std::uint32_t, 5> stops{0x3B2A6E, 0x35618D, 0x21918C, 0x6BC96A, 0xF4E04D};
    const double place = share * (stops.size() - 1);
    const auto low = std::min(static_cast<std::size_t>(place), stops.size() - 2);
    std::uint32_t rgb = 0;
    for (const unsigned shift : {16U, 8U, 0U}) {
        const double channel = std::lerp((stops.at(low) >> shift) & 0xFFU, (stops.at(low + 1) >> shift) & 0xFFU,
                                         place - static_cast<double>(low));
        rgb |= static_cast<std::uint32_t>(std::lround(channel)) << shift;
    }
    return {rgb};
}

using NormsOfRow = std::vector<std::optional<double>> NormRow::*;

/// The powers of ten of the least and the largest norm.
Interval powersIn(const Norms& norms, NormsOfRow figures) {
    Interval powers{HUGE_VAL, -HUGE_VAL};
    for (const NormRow& row : norms.rows) {
        for (const auto& norm : row.*figures) {
            if (norm && *norm > 0 && std::isfinite(*norm))
                powers = {std::min(powers.low, std::log10(*norm)), std::max(powers.high, std::log10(*norm))};
        }
    }
    return powers.low > powers.high ? Interval{0, 1} : Interval{std::floor(powers.low), std::floor(powers.high) + 1};
}

} // namespace

Chart errorChart(const std::shared_ptr<const Run>& run) {
    Chart chart = chartAbout(*run, "Error by layer", "errors");
    const std::vector<const Row*> rows = rowsWithErrors(*run);
    if (!run->values || rows.empty())
        return chart;
    const double tolerance = std::max(run->values->tolerance, 1e-12);
    std::vector<Chart::Point> errors;
    Chart::Series own{
        .name = "own error", .mark = Chart::Mark::Points, .colour = Colour::ofSeries(1), .symbol = Chart::Symbol::Disc};
    Interval range{tolerance / 10, tolerance};
    for (std::size_t place = 0; place < rows.size(); ++place) {
        const LayerValues& values = rows[place]->values.value();
        for (const auto& [error, points] :
             {std::pair(values.error, &errors), std::pair(values.ownError, &own.points)}) {
            if (error && *error > 0 && std::isfinite(*error)) {
                points->push_back({static_cast<double>(place + 1), *error});
                range = {std::min(range.low, *error), std::max(range.high, *error)};
            }
        }
    }
    const double top = 3 * range.high;
    range = {std::max(range.low, tolerance / 1e6) / 2, 10 * range.high};
    Chart::Series broken{.name = "NaN or infinite",
                         .mark = Chart::Mark::Points,
                         .colour = Colour::ofChange(true),
                         .symbol = Chart::Symbol::Cross};
    Chart::Series blamed{.name = "culprit",
                         .mark = Chart::Mark::Points,
                         .colour = Colour::ofChange(true),
                         .symbol = Chart::Symbol::Ring};
    const auto count = static_cast<double>(rows.size());
    const auto& culprits = run->values->culprits;
    std::map<int, Chart::Point> spots;
    for (std::size_t place = 0; place < rows.size(); ++place) {
        const LayerValues& values = rows[place]->values.value();
        const double error = values.error.value_or(values.ownError.value_or(0));
        const Chart::Point spot{static_cast<double>(place + 1),
                                std::isfinite(error) ? std::max(error, range.low) : top};
        spots[rows[place]->layer.place()] = spot;
        if (!std::isfinite(error))
            broken.points.push_back(spot);
        if (std::ranges::count(culprits, rows[place]->path, &Culprit::path) > 0)
            blamed.points.push_back(spot);
        if (!culprits.empty() && culprits[0].path == rows[place]->path) {
            chart.dividers.push_back(spot.x);
            chart.labels.push_back({.text = rows[place]->path, .x = spot.x, .endsAtX = spot.x > count / 2});
        }
    }
    chart.series = {lineSeries("error", Colour::ofSeries(0), errors), own, broken, blamed};
    std::erase_if(chart.series, [](const Chart::Series& it) { return it.points.empty(); });
    chart.x = {"Layers, in the order in which they end", Unit::Number, {0, count + 1}};
    chart.y = {.title = "Error (log scale)", .unit = Unit::Error, .range = range, .logarithmic = true};
    chart.levels = {tolerance};
    chart.labels.push_back({.text = "tolerance of the output", .y = tolerance, .colour = Colour::muted()});
    chart.hitAt = [run, rows](const Chart::Pointer& pointer) -> Chart::Hit {
        const auto place = std::lround(pointer.at.x) - 1;
        return place < 0 || place >= std::ssize(rows)
                   ? Chart::Hit()
                   : Chart::Hit{errorTooltip(*rows[place]), rows[place]->layer.place()};
    };
    chart.highlightOf = [spots, range](int row) {
        Chart::Series mark{.mark = Chart::Mark::Boxes, .colour = Colour::tint()};
        if (const auto spot = spots.find(row); spot != spots.end())
            mark.boxes.push_back({{spot->second.x - 0.5, spot->second.x + 0.5}, range});
        return mark;
    };
    return chart;
}

Chart normChart(const std::shared_ptr<const Run>& run, bool ofGradients) {
    constexpr int mostShades = 8;
    Chart chart =
        chartAbout(*run, ofGradients ? "Gradient norms" : "Weight norms", ofGradients ? "gradients" : "weights");
    if (!run->script || run->script->norms.rows.empty())
        return chart;
    const Norms& norms = run->script->norms;
    const NormsOfRow figures = ofGradients ? &NormRow::gradients : &NormRow::weights;
    const auto [lowest, highest] = powersIn(norms, figures);
    const double width = highest - lowest <= mostShades / 2.0 ? 0.5 : std::ceil((highest - lowest) / mostShades);
    const auto shades = static_cast<int>(std::ceil((highest - lowest) / width));
    for (int shade = 0; shade < shades; ++shade)
        chart.series.push_back({fmt::format("{:.1g}", std::pow(10, lowest + shade * width)), Chart::Mark::Boxes,
                                heatColour(shade / std::max(shades - 1.0, 1.0))});
    chart.series.push_back({"0", Chart::Mark::Boxes, Colour::tint()});
    chart.series.push_back({"NaN or infinite", Chart::Mark::Boxes, Colour::ofChange(true)});
    for (std::size_t layer = 0; layer < norms.layers.size(); ++layer) {
        double start = static_cast<double>(norms.rows[0].step) - 0.5;
        const Interval band{static_cast<double>(layer) - 0.5, static_cast<double>(layer) + 0.5};
        for (const NormRow& row : norms.rows) {
            const Interval steps{start, static_cast<double>(row.step) + 0.5};
            start = steps.high;
            const auto norm = (row.*figures)[layer];
            if (!norm)
                continue;
            const int shade = !std::isfinite(*norm) ? shades + 1
                              : *norm <= 0
                                  ? shades
                                  : std::min(static_cast<int>((std::log10(*norm) - lowest) / width), shades - 1);
            auto& boxes = chart.series[shade].boxes;
            if (!boxes.empty() && boxes.back().y.low == band.low && boxes.back().x.high == steps.low)
                boxes.back().x.high = steps.high;
            else
                boxes.push_back({steps, band});
        }
    }
    std::erase_if(chart.series, [](const Chart::Series& it) { return it.boxes.empty(); });
    const Interval layers{-0.5, static_cast<double>(norms.layers.size()) - 0.5};
    chart.x = {.title = "Step",
               .unit = Unit::Number,
               .range = {static_cast<double>(norms.rows.front().step) - 0.5,
                         static_cast<double>(norms.rows.back().step) + 0.5},
               .hasGrid = false};
    chart.y = {.title = chart.title,
               .range = layers,
               .hasGrid = false,
               .limits = layers,
               .downward = true,
               .rowNames = norms.layers,
               .showsAllRows = true};
    chart.hitAt = [run, figures](const Chart::Pointer& pointer) -> Chart::Hit {
        const Norms& all = run->script.value().norms;
        const auto row = std::ranges::lower_bound(all.rows, std::llround(pointer.at.x), {}, &NormRow::step);
        const auto layer = std::lround(pointer.at.y);
        if (row == all.rows.end() || layer < 0 || layer >= std::ssize(all.layers))
            return {};
        return {fmt::format("{}\nStep {}: {}", all.layers[layer], row->step,
                            displayText(cellOf(((*row).*figures)[layer]), Unit::Error))};
    };
    return chart;
}

Table normTable(const Norms& norms) {
    const auto kept = std::make_shared<const Norms>(norms);
    const std::size_t layers = norms.layers.size();
    const auto figure = [=](NormsOfRow figures) {
        return [=](std::size_t row) { return cellOf((kept->rows[row / layers].*figures)[row % layers]); };
    };
    return {norms.rows.size() * layers,
            {{"step", "Step", Unit::Number, [=](std::size_t row) { return Cell(kept->rows[row / layers].step); }},
             {"path", "Layer", Unit::Text, [=](std::size_t row) { return Cell(kept->layers[row % layers]); }},
             {"gradient_norm", "Gradient norm", Unit::Error, figure(&NormRow::gradients)},
             {"weight_norm", "Weight norm", Unit::Error, figure(&NormRow::weights)}}};
}

} // namespace layerscope
