// How far the weights of one checkpoint are from those of another.
#pragma once

#include "core/formats/values/tensor_values.h"
#include "core/model/run.h"

namespace layerscope {

/// For each run, against the first: the whole model, and then each layer that has parameters of its own. A list is
/// empty unless the two are different checkpoints whose parameters have the same names and shapes and can be read.
/// Throws as tensorStatistics().
std::vector<std::vector<WeightMove>> weightMovesOf(const Runs& runs, const Proceed& proceed);

} // namespace layerscope
