// Makes the backward MACs of a recurrent layer the same whichever kernels ran.
#pragma once

#include "core/analysis/costs/operation_costs.h"

namespace layerscope {

/// oneDNN and cuDNN work out every gradient of a recurrent layer in one operator. Elsewhere it falls apart into a
/// product for each token, and those for the first state and a first layer's input are left out. This gives both twice
/// the forward MACs, in each call whose only MACs are those of whole sequences.
void evenOutRecurrentGradients(std::vector<CountedOperation>& counted);

} // namespace layerscope
