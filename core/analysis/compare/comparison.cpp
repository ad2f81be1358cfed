#include "core/analysis/compare/comparison.h"

#include "core/base/text.h"

#include <algorithm>
#include <unordered_map>

namespace layerscope {
namespace {

void addInTreeOrder(std::vector<ComparedLayer>& found, const std::vector<std::vector<int>>& children, int index,
                    int parent, std::vector<ComparedLayer>& ordered) {
    const int place = static_cast<int>(ordered.size());
    ComparedLayer& layer = ordered.emplace_back(std::move(found[index]));
    layer.parent = parent;
    layer.hasChildren = !children[index].empty();
    for (const int child : children[index])
        addInTreeOrder(found, children, child, place, ordered);
}

/// peft moves a whole model to this path, which is two levels down.
constexpr std::string_view peftPath = "base_model.model";

bool isWrappedByPeft(const std::shared_ptr<const Run>& run) {
    return run->layers.size() > 3 && std::ranges::all_of(run->layers, [](const Row& row) {
               return row.depth == 0 || row.path == "base_model" || isWithin(row.path, peftPath);
           });
}

/// Beside a plain model, a wrapped one's layers are matched by their paths inside the wrapper.
bool isUnwrapped(const Runs& runs, std::size_t run) {
    return isWrappedByPeft(runs[run]) && !std::ranges::all_of(runs, isWrappedByPeft);
}

std::string_view matchedPath(const Row& row, bool unwraps) {
    return std::string_view(row.path).substr(unwraps ? std::min(row.path.size(), peftPath.size() + 1) : 0);
}

double millisecondsOf(const Row* row) {
    return row && row->time ? row->time->milliseconds : 0;
}

bool holdsAnything(const Row* row) {
    return row && (millisecondsOf(row) > 0 || (row->sizes && row->sizes->weightBytes > 0) ||
                   (row->costs && row->costs->writtenBytes > 0));
}

} // namespace

std::optional<Speedup> ComparedLayer::speedup(std::size_t run) const {
    return comparable[run] && rows[0] && rows[run] ? speedupOf(rows[0]->time, rows[run]->time) : std::nullopt;
}

int Comparison::deepest() const {
    int depth = 0;
    for (const auto& layer : layers)
        depth = std::max(depth, layer.depth);
    return depth;
}

Comparison compareRuns(Runs runs) {
    std::vector<ComparedLayer> found{{.rows = std::vector<const Row*>(runs.size())}};
    std::vector<std::vector<int>> children(1);
    std::unordered_map<std::string_view, int> indexByPath{{"", 0}};
    for (std::size_t run = 0; run < runs.size(); ++run) {
        const bool unwraps = isUnwrapped(runs, run);
        for (const Row& row : runs[run]->layers) {
            const std::string_view path = matchedPath(row, unwraps);
            if (path.empty() && !row.path.empty())
                continue;
            const auto [known, isNew] = indexByPath.emplace(path, found.size());
            if (isNew) {
                found.push_back({.path = std::string(path),
                                 .depth = row.depth - (unwraps ? 2 : 0),
                                 .rows = std::vector<const Row*>(runs.size())});
                children.emplace_back();
                if (row.parent)
                    children[indexByPath.at(matchedPath(runs[run]->layers[row.parent], unwraps))].push_back(
                        known->second);
            }
            ComparedLayer& layer = found[known->second];
            layer.rows[run] = &row;
            if (layer.type.empty())
                layer.type = row.type;
        }
    }
    Comparison comparison{std::move(runs)};
    std::vector<bool> comparable;
    for (const auto& run : comparison.runs)
        comparable.push_back(comparison.likeness.emplace_back(likenessOf(*comparison.runs[0], *run)).comparesLayers());
    for (ComparedLayer& layer : found)
        layer.comparable = comparable;
    addInTreeOrder(found, children, 0, -1, comparison.layers);
    return comparison;
}

std::vector<ComparedLayer> layersAtDepth(const Comparison& comparison, int depth) {
    std::vector<std::unordered_map<std::string_view, const Row*>> ownRows(comparison.runs.size());
    for (std::size_t run = 0; run < ownRows.size(); ++run) {
        const bool unwraps = isUnwrapped(comparison.runs, run);
        for (const Row& row : comparison.runs[run]->flatLayers) {
            const Row*& own = ownRows[run][matchedPath(row, unwraps)];
            own = holdsAnything(own) ? own : &row;
        }
    }
    std::vector<ComparedLayer> cut;
    for (const ComparedLayer& layer : comparison.layers) {
        if (layer.depth > depth)
            continue;
        ComparedLayer part = layer;
        part.ownPart = layer.depth < depth && layer.hasChildren;
        for (std::size_t run = 0; part.ownPart && run < ownRows.size(); ++run)
            part.rows[run] = ownRows[run][layer.path];
        if (std::any_of(part.rows.begin(), part.rows.end(), holdsAnything))
            cut.push_back(std::move(part));
    }
    return cut;
}

int suggestedDepth(const Comparison& comparison) {
    constexpr std::size_t enough = 8;
    constexpr std::size_t plenty = 40;
    const double half = millisecondsOf(comparison.layers.at(0).rows[0]) / 2;
    const auto hidesTheMost = [&](const ComparedLayer& layer) {
        return layer.hasChildren && !layer.ownPart && millisecondsOf(layer.rows[0]) > half;
    };
    int depth = 1;
    for (; depth < comparison.deepest(); ++depth) {
        const auto cut = layersAtDepth(comparison, depth);
        if (cut.size() >= plenty || (cut.size() >= enough && std::none_of(cut.begin(), cut.end(), hidesTheMost)))
            break;
    }
    return depth;
}

std::vector<ComparedLayer> gainingLeast(std::vector<ComparedLayer> layers, std::size_t run, std::size_t most) {
    double baselineFloor = 0;
    double floor = 0;
    for (const auto& layer : layers) {
        baselineFloor += millisecondsOf(layer.rows[0]) / static_cast<double>(10 * layers.size());
        floor += millisecondsOf(layer.rows[run]) / static_cast<double>(10 * layers.size());
    }
    std::erase_if(layers, [&](const ComparedLayer& layer) {
        return !layer.speedup(run) ||
               (millisecondsOf(layer.rows[0]) < baselineFloor && millisecondsOf(layer.rows[run]) < floor);
    });
    std::stable_sort(layers.begin(), layers.end(),
                     [run](const auto& a, const auto& b) { return a.speedup(run)->ratio < b.speedup(run)->ratio; });
    layers.resize(std::min(layers.size(), most));
    return layers;
}

std::vector<std::string> unmatchedLayers(const Comparison& comparison, std::size_t run) {
    const auto inAll = [&](const ComparedLayer& layer) {
        for (std::size_t each = 0; each < layer.rows.size(); ++each) {
            if (!layer.rows[each] && !comparison.runs[each]->layers.empty())
                return false;
        }
        return true;
    };
    std::vector<std::string> paths;
    for (const auto& layer : comparison.layers) {
        if (layer.rows[run] && layer.parent >= 0 && !inAll(layer) && inAll(comparison.layers[layer.parent]))
            paths.push_back(layer.path);
    }
    return paths;
}

} // namespace layerscope
