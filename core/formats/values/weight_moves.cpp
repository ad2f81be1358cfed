#include "core/formats/values/weight_moves.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace layerscope {
namespace {

const Model& asRead(const Model& model) {
    return model.builtFrom ? *model.builtFrom : model;
}

const StoredTensor* storedAs(const Model& model, const std::string& path, const std::string& name) {
    const LayerIndex layer = model.tree.find(path);
    if (!layer)
        return nullptr;
    const auto& weights = model.tree.layers()[layer].weights;
    const auto found = std::ranges::find(weights, name, &Weight::name);
    return found == weights.end() || found->tensor < 0 || found->packed ? nullptr
                                                                        : &model.contents->tensors.at(found->tensor);
}

double distanceOf(const SquaredNorms& norms) {
    const double distance = std::sqrt(norms.difference / (norms.first > 0        ? norms.first
                                                          : norms.difference > 0 ? norms.difference
                                                                                 : 1));
    return std::isfinite(distance) ? distance : HUGE_VAL;
}

std::vector<WeightMove> weightMovesBetween(const Model& before, const Model& after, const Proceed& proceed) {
    const Model& ours = asRead(before);
    const Model& theirs = asRead(after);
    if (!ours.contents || !theirs.contents || ours.tree.params() != theirs.tree.params())
        return {};
    std::vector<TensorPair> pairs;
    std::vector<std::string> paths;
    for (const Layer& layer : ours.tree.layers()) {
        for (const Weight& weight : layer.weights) {
            if (weight.buffer || !weight.sharedWith.empty())
                continue;
            const TensorPair pair{storedAs(ours, layer.path, weight.name), storedAs(theirs, layer.path, weight.name)};
            if (!pair.first || !pair.second || pair.first->spec.shape != pair.second->spec.shape)
                return {};
            pairs.push_back(pair);
            paths.push_back(layer.path);
        }
    }
    const std::vector<SquaredNorms> norms = squaredNormsOf(*ours.contents, *theirs.contents, pairs, proceed);
    if (norms.empty())
        return {};
    std::vector<WeightMove> moves{{.isWhole = true}};
    SquaredNorms whole;
    SquaredNorms own;
    for (std::size_t place = 0; place < norms.size(); ++place) {
        for (SquaredNorms* sum : {&whole, &own}) {
            sum->first += norms[place].first;
            sum->difference += norms[place].difference;
        }
        if (place + 1 == norms.size() || paths[place + 1] != paths[place])
            moves.push_back({paths[place], distanceOf(std::exchange(own, {}))});
    }
    moves[0].distance = distanceOf(whole);
    return moves;
}

} // namespace

std::vector<std::vector<WeightMove>> weightMovesOf(const Runs& runs, const Proceed& proceed) {
    std::vector<std::vector<WeightMove>> moves(runs.size());
    const auto& first = runs.at(0)->model;
    for (std::size_t run = 1; run < runs.size(); ++run) {
        if (const auto& model = runs[run]->model;
            first && model && (first->file != model->file || first->part != model->part))
            moves[run] = weightMovesBetween(*first, *model, proceed);
    }
    return moves;
}

} // namespace layerscope
