#include "core/report/charts/layer_charts.h"

#include "core/analysis/timing/roofline.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/report/kinds/layer_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace layerscope {
namespace {

struct IcicleBlock {
    RowIndex layer;
    /// Set for the part of a parent that its own operators or weights make up.
    bool ownPart = false;
    int depth = 0;
    double start = 0;
    double width = 0;
    /// Unset for a parent, whose children show the kinds of work.
    std::optional<Family> family;

    Chart::Box box(std::string label = {}) const {
        return {{start, start + width}, {depth - 0.5, depth + 0.5}, std::move(label)};
    }
};

/// Parents before children, and without what costs nothing. A parent is exactly as wide as its parts.
std::vector<IcicleBlock> icicleBlocks(const Run& run, const Column& cost) {
    const std::size_t count = run.layers.size();
    IndexedList<RowIndex, double> own(count);
    IndexedList<RowIndex, Family> ownFamily(count, Family::Other);
    for (const auto& row : run.flatLayers) {
        own[row.layer] = numberIn(cost.cell(row)).value_or(0);
        ownFamily[row.layer] = row.family;
    }
    IndexedList<RowIndex, double> ofChildren(count);
    for (std::size_t i = count; i-- > 1;)
        ofChildren[run.layers[i].parent] += own[i] + ofChildren[i];

    std::vector<IcicleBlock> blocks;
    IndexedList<RowIndex, double> nextStart(count);
    for (std::size_t i = 0; i < count; ++i) {
        const Row& row = run.layers[i];
        const double width = own[i] + ofChildren[i];
        if (width <= 0)
            continue;
        const double start = row.parent ? nextStart[row.parent] : 0;
        if (row.parent)
            nextStart[row.parent] += width;
        nextStart[i] = start;
        const bool isLeaf = ofChildren[i] <= 0;
        blocks.push_back(
            {row.layer, false, row.depth, start, width, isLeaf ? std::optional(ownFamily[i]) : std::nullopt});
        if (!isLeaf && own[i] > 0)
            blocks.push_back({row.layer, true, row.depth + 1, start + ofChildren[i], own[i], ownFamily[i]});
    }
    return blocks;
}

/// "layer1.0", or "0 Conv2d": a number alone says nothing, least of all in an exported chart.
std::string blockLabel(const Run& run, const Row& row) {
    const std::string_view name = tellingName(row.path);
    return name.empty() ? run.subject() : std::string(name) + (parseInteger(firstName(name)) ? " " + row.type : "");
}

Chart::Series familySeries(const Run& run, const Column& cost, std::optional<Family> family) {
    if (!family)
        return {"Has children", Chart::Mark::Boxes, {.opacity = 0.16}};
    if (run.kind() == RunKind::Index) // what a layer computes is known only once it has run
        return {"Layer", Chart::Mark::Boxes, Colour::ofFamily(Family::Convolution)};
    return {.name = std::string(titleOf(*family)),
            .mark = Chart::Mark::Boxes,
            .colour = Colour::ofFamily(*family),
            .hatched = cost.isForecastIn(run)};
}

Chart::Hit blockHit(const Run& run, const Column& cost, const std::vector<IcicleBlock>& blocks, Chart::Point at) {
    const auto block = std::ranges::find_if(blocks, [&](const IcicleBlock& each) {
        return std::abs(at.y - each.depth) <= 0.5 && at.x >= each.start && at.x <= each.start + each.width;
    });
    if (block == blocks.end())
        return {};
    const Row& row = run.layers[block->layer];
    const std::string detail = block->ownPart     ? ", without its children"
                               : row.type.empty() ? ""
                                                  : " \u00b7 " + row.type;
    const double value = block->ownPart ? block->width : numberIn(cost.cell(row)).value_or(0);
    return {fmt::format("{}{}\n{}: {} ({})", row.path.empty() ? run.subject() : row.path, detail,
                        columnTitle(run, cost), quantityText(value, cost.unit),
                        percentText(100 * block->width / blocks[0].width)),
            block->layer.place()};
}

std::optional<Chart::Point> rooflinePoint(const Row& row) {
    const auto intensity = intensityOf(row);
    const auto rate = flopsPerSecondOf(row);
    return intensity && rate ? std::optional(Chart::Point{*intensity, *rate}) : std::nullopt;
}

template <typename Test>
std::vector<Chart::Point> rooflinePoints(const Run& run, Test isWanted) {
    std::vector<Chart::Point> points;
    for (const Row& row : run.flatLayers) {
        if (const auto point = rooflinePoint(row); point && isWanted(row))
            points.push_back(*point);
    }
    return points;
}

Chart::Hit rooflineHit(const Run& run, const Chart::Pointer& pointer) {
    const auto& [at, next] = pointer;
    const Row* nearest = nullptr;
    double reach = 9; // pixels
    for (const Row& row : run.flatLayers) {
        const auto point = rooflinePoint(row);
        const double distance = point ? std::hypot(std::log(point->x / at.x) / std::log(next.x / at.x),
                                                   std::log(point->y / at.y) / std::log(next.y / at.y))
                                      : reach;
        if (distance < reach) {
            reach = distance;
            nearest = &row;
        }
    }
    if (!nearest)
        return {};
    return {fmt::format("{}\n{} \u00b7 {} FLOPs a byte \u00b7 {} of the peak", rowName(run, *nearest, Grouping::Layer),
                        durationText(nearest->time), rateText(intensityOf(*nearest).value_or(0)),
                        percentText(nearest->peakPercent.value_or(0))),
            nearest->layer.place()};
}

} // namespace

Chart icicleChart(const std::shared_ptr<const Run>& run, const Column& cost) {
    Chart chart = chartAbout(*run, "Icicle chart: " + columnTitle(*run, cost), std::string(cost.key));
    const auto blocks = std::make_shared<const std::vector<IcicleBlock>>(icicleBlocks(*run, cost));
    if (blocks->empty())
        return chart;
    std::map<std::optional<Family>, std::vector<Chart::Box>> byFamily;
    for (const IcicleBlock& block : *blocks)
        byFamily[block.family].push_back(block.box(block.ownPart ? "own" : blockLabel(*run, run->layers[block.layer])));
    for (auto& [family, boxes] : byFamily)
        chart.series.emplace_back(familySeries(*run, cost, family)).boxes = std::move(boxes);

    // More levels would be too thin for their names. Dragging, or zooming to a layer, shows the deeper ones.
    constexpr double mostLevelsShown = 8;
    const Interval whole{0, blocks->front().width};
    const double levels = std::max(3.0, boundsOf(chart.series).y.high + 0.5);
    chart.x = {.title = columnTitle(*run, cost), .unit = cost.unit, .range = whole, .hasGrid = false, .limits = whole};
    chart.y = {.title = "Depth",
               .unit = Unit::Count,
               .range = {-0.5, std::min(levels, mostLevelsShown) - 0.5},
               .motion = Chart::Motion::Pans,
               .hasGrid = false,
               .limits = Interval{-0.5, levels - 0.5},
               .downward = true};
    chart.hitAt = [run, &cost, blocks](const Chart::Pointer& pointer) {
        return blockHit(*run, cost, *blocks, pointer.at);
    };
    chart.highlightOf = [blocks](int layer) {
        Chart::Series outline{.mark = Chart::Mark::Outlines, .width = 2};
        const auto block = std::ranges::find(*blocks, RowIndex(layer), &IcicleBlock::layer);
        if (block != blocks->end() && block->layer != topRow)
            outline.boxes.push_back(block->box());
        return outline;
    };
    chart.zoomsToItems = true;
    return chart;
}

Chart rooflineChart(const std::shared_ptr<const Run>& run) {
    Chart chart = chartAbout(*run, "Roofline", "roofline");
    if (!run->roof)
        return chart;
    const bool isForecast = run->origin == Origin::Forecast;
    for (const Bound bound : valuesOf<Bound>()) {
        Chart::Series layers{.name = fmt::format("{}-bound{}", nameOf(bound), isForecast ? " (forecast)" : ""),
                             .mark = Chart::Mark::Points,
                             .colour = Colour::ofSeries(static_cast<std::size_t>(bound)),
                             .points = rooflinePoints(*run, [bound](const Row& row) { return row.bound == bound; }),
                             .symbol = isForecast ? Chart::Symbol::Hollow : Chart::Symbol::Disc};
        if (!layers.points.empty())
            chart.series.push_back(std::move(layers));
    }
    if (chart.empty())
        return chart;
    const double peak = run->roof->flopsPerSecond;
    const double ridge = peak / run->roof->bytesPerSecond;
    const Chart::Box all = boundsOf(chart.series);
    chart.x = {"FLOPs a byte",
               Unit::Count,
               {std::min(all.x.low, ridge / 4) / 1.5, std::max(all.x.high, ridge * 2) * 1.5},
               true};
    chart.y = {
        "FLOPs a second", Unit::Count, {std::min(all.y.low, peak / 10) / 2, std::max(all.y.high, peak) * 2.5}, true};
    chart.series.insert(chart.series.begin(),
                        {.name = run->roof->card + "'s datasheet",
                         .colour = Colour::muted(),
                         .points = {{ridge / 1e6, peak / 1e6}, {ridge, peak}, {ridge * 1e6, peak}},
                         .width = 1.5});
    chart.hitAt = [run](const Chart::Pointer& pointer) { return rooflineHit(*run, pointer); };
    chart.highlightOf = [run](int item) {
        const RowIndex layer(item);
        const auto isInside = [&](const Row& row) {
            return layer > topRow && run->layers.has(layer) && isWithin(row.path, run->layers[layer].path);
        };
        return Chart::Series{
            .mark = Chart::Mark::Points, .points = rooflinePoints(*run, isInside), .symbol = Chart::Symbol::Ring};
    };
    return chart;
}

} // namespace layerscope
