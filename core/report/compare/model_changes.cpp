#include "core/report/compare/model_changes.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/report/compare/comparison_summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace layerscope {
namespace {

constexpr std::size_t mostLayersNamed = 4;

std::vector<Shape> weightShapesOf(const Run& run, const std::string& path) {
    std::vector<Shape> shapes;
    if (const LayerIndex layer = run.model->tree.find(path)) {
        for (const Weight& weight : run.model->tree.layers()[layer].weights) {
            if (!weight.buffer)
                shapes.push_back(weight.spec.shape);
        }
    }
    std::ranges::sort(shapes);
    return shapes;
}

/// A layer that an adapter wraps has only moved its weights into a new child.
bool isReshaped(const std::vector<Shape>& before, const std::vector<Shape>& after, const ComparedLayer& layer) {
    return before != after && !(layer.hasChildren && (before.empty() || after.empty()));
}

/// The deepest layer that has at least `share` of the whole change; the whole model if none has.
const ComparedLayer& homeOfChange(const Comparison& comparison, const Column& cost, std::size_t run, double share) {
    const auto& layers = comparison.layers;
    const double whole = changeIn(layers[0], cost, run).value_or(0);
    int home = 0;
    for (int place = 1; place < std::ssize(layers); ++place) {
        const double own = changeIn(layers[place], cost, run).value_or(0) / whole;
        if (layers[place].parent == home && layers[home].rows[0] && layers[home].rows[run] && own >= share &&
            own <= 2 - share)
            home = place;
    }
    return layers[home];
}

std::string whereText(const Comparison& comparison, const Column& cost, std::size_t run, const ComparedLayer*& home) {
    home = &homeOfChange(comparison, cost, run, 0.99);
    const ComparedLayer& most = homeOfChange(comparison, cost, run, 0.6);
    const bool isAll = &most == home;
    home = &most;
    if (most.path.empty())
        return "";
    const LayerChanges changes = layerChangesOf(comparison, run);
    return fmt::format(", {} in {}{}", isAll ? "all" : "mostly", most.path,
                       !most.rows[0]                                         ? ", which is new"
                       : !most.rows[run]                                     ? ", which is gone"
                       : std::ranges::count(changes.reshaped, most.path) > 0 ? ", which has another shape"
                                                                             : "");
}

std::string movedText(double share) {
    return !std::isfinite(share)          ? "an amount that is not finite"
           : share >= 0.001 || share == 0 ? percentText(100 * share)
                                          : errorText(share);
}

std::vector<WeightMove> movesOf(const Comparison& comparison, std::size_t run) {
    std::vector<WeightMove> moves =
        run < comparison.weightMoves.size() ? comparison.weightMoves[run] : std::vector<WeightMove>();
    std::erase_if(moves, [](const WeightMove& it) { return it.isWhole || it.distance == 0; });
    std::ranges::stable_sort(moves, std::greater(), &WeightMove::distance);
    return moves;
}

} // namespace

const Column& sharedCostOf(const Runs& runs) {
    for (const std::string_view key : {"time_ms", "flops"}) {
        const auto lacksIt = [&](const auto& run) {
            return !run->layers.empty() && !numberIn(column(key).cell(run->layers[topRow]));
        };
        if (std::ranges::none_of(runs, lacksIt))
            return column(key);
    }
    return column("params");
}

std::string percentChangeText(double before, double after) {
    const double percent = before == after ? 0 : 100 * std::abs(after - before) / std::abs(before);
    if (percent == 0 || !std::isfinite(percent))
        return percent == 0 ? "0%" : "from 0";
    return fmt::format("{}{:.{}f}%", after < before ? "\u2212" : "+", percent,
                       percent >= 9.95  ? 0
                       : percent >= 0.1 ? 1
                                        : 3);
}

LayerChanges layerChangesOf(const Comparison& comparison, std::size_t run) {
    const Run& before = *comparison.runs[0];
    const Run& after = *comparison.runs[run];
    LayerChanges changes;
    if (!before.model || !after.model)
        return changes;
    for (const ComparedLayer& layer : comparison.layers) {
        const ComparedLayer& parent = comparison.layers[std::max(layer.parent, 0)];
        if (layer.rows[0] && layer.rows[run] &&
            isReshaped(weightShapesOf(before, layer.rows[0]->path), weightShapesOf(after, layer.rows[run]->path),
                       layer))
            changes.reshaped.push_back(layer.path);
        else if (parent.rows[0] && parent.rows[run] && (layer.rows[0] == nullptr) != (layer.rows[run] == nullptr))
            (layer.rows[run] ? changes.added : changes.removed).push_back(layer.path);
    }
    return changes;
}

std::optional<Finding> costChangeOf(const Comparison& comparison, std::size_t run) {
    const auto labels = runLabels(comparison.runs);
    std::optional<Finding> found;
    for (const auto& [key, noun] : {std::pair("flops", "FLOPs"), {"params", "Parameters"}}) {
        const double before = figureIn(comparison.layers.at(0), column(key), 0).value_or(0);
        const double after = figureIn(comparison.layers.at(0), column(key), run).value_or(0);
        if (before <= 0 || after <= 0 || before == after)
            continue;
        if (found) {
            found->text += fmt::format(" {} {}: {} against {}.", noun, percentChangeText(before, after),
                                       countText(after), countText(before));
            continue;
        }
        const ComparedLayer* home = nullptr;
        const std::string where = whereText(comparison, column(key), run, home);
        found = Finding{"other costs", Severity::Info,
                        fmt::format("{} {}{}.", noun, percentChangeText(before, after), where),
                        fmt::format("That is {} in {}, against {} in {}.", countText(after), labels[run],
                                    countText(before), labels[0])};
        if (!home->path.empty()) {
            found->place = Finding::Place::Layer;
            found->layer = home->path;
        }
    }
    return found;
}

std::optional<Finding> layerChangeOf(const Comparison& comparison, std::size_t run) {
    const LayerChanges changes = layerChangesOf(comparison, run);
    std::vector<std::string> counts;
    std::vector<std::string> lists;
    for (const auto& [paths, word] :
         {std::pair(changes.added, "Added"), {changes.removed, "Removed"}, {changes.reshaped, "Reshaped"}}) {
        if (paths.empty())
            continue;
        std::vector<std::string> names = paths;
        std::ranges::replace(names, std::string(), std::string("the top module"));
        counts.push_back(
            fmt::format("{} {}", counts.empty() ? pluralText(std::ssize(paths), "layer") : std::to_string(paths.size()),
                        lowercase(word)));
        lists.push_back(fmt::format("{}: {}.", word, shortList(names, mostLayersNamed)));
    }
    if (counts.empty())
        return std::nullopt;
    return Finding{"other layers", Severity::Info, "It has " + join(counts, ", ") + ".", join(lists, " ")};
}

std::optional<Finding> weightChangeOf(const Comparison& comparison, std::size_t run) {
    if (run >= comparison.weightMoves.size() || comparison.weightMoves[run].empty())
        return std::nullopt;
    const auto& all = comparison.weightMoves[run];
    const std::vector<WeightMove> moves = movesOf(comparison, run);
    if (moves.empty())
        return Finding{"same weights", Severity::Info, "The weights are the same."};
    return Finding{"other weights",
                   Severity::Info,
                   fmt::format("The weights have moved by {}, and most in {}, by {}.", movedText(all[0].distance),
                               moves[0].path.empty() ? "the top module" : moves[0].path, movedText(moves[0].distance)),
                   fmt::format("They differ in {} of the {} that have any.", groupedText(std::ssize(moves)),
                               pluralText(std::ssize(all) - 1, "layer")),
                   Finding::Place::Layer,
                   moves[0].path};
}

Table weightMovesTable(const Comparison& comparison, std::size_t run) {
    ListTable table(movesOf(comparison, run));
    table.add("path", "Weights that moved most", Unit::Text, &WeightMove::path,
              [](const WeightMove& it) { return it.path.empty() ? "(top module)" : it.path; });
    table.add("weight_change", "By", Unit::Error, &WeightMove::distance, [](const WeightMove& it) {
        return std::isfinite(it.distance) ? movedText(it.distance) : errorText(it.distance);
    });
    return table;
}

} // namespace layerscope
