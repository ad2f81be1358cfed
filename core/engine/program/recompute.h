// Activation checkpointing, as torch.utils.checkpoint does it.
#pragma once

#include "core/engine/runtime/layer_stack.h"

#include <ATen/core/ivalue.h>

namespace layerscope {

/// Part of a graph. Its second argument says whether it is running again.
using Segment = std::function<std::vector<c10::IValue>(std::vector<c10::IValue>, bool)>;

/// Runs it, keeps only its inputs, and runs it again in the backward pass. Dropout then draws other values, which
/// changes no cost. `layers` may be null, and must outlive the backward pass.
std::vector<c10::IValue> checkpointed(Segment segment, std::vector<c10::IValue> inputs, c10::DeviceType device,
                                      LayerStack* layers);

} // namespace layerscope
