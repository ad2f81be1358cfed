// Fills in what an engine cannot see of quantized layers, whose weights are packed away in opaque objects.
#pragma once

#include "core/model/recording/operator_log.h"

namespace layerscope {

/// Gives each quantized operator that lacks them the weights of its layer. Also makes the peaks count those weights
/// once, at their size in the file: a backend keeps them outside PyTorch's allocator, or twice.
void addPackedWeights(OperatorLog& operatorLog, const Model& model);

} // namespace layerscope
