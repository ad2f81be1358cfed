// What both engines take from a model's index in order to train it.
#pragma once

#include "core/model/layers/model.h"

#include <set>

namespace layerscope {

/// The dotted names of the weights that get no gradient: those at or under `paths`, and those that the file marks so,
/// unless it marks all, which means only that it was saved for inference. Throws Error for a path that names nothing.
std::set<std::string> frozenWeights(const Model& model, const std::vector<std::string>& paths);

/// The row counts of its embedding tables. An output of such a width is scores over a vocabulary.
std::set<std::int64_t> vocabulariesOf(const Model& model);

/// transformers' language models widen their scores to float32 themselves for their loss, also under autocast.
bool widensScores(const Model& model);

} // namespace layerscope
