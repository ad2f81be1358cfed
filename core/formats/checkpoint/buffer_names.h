// Tells the buffers of a state dict, which does not mark them, from its parameters.
#pragma once

#include "core/model/tensors/tensor_spec.h"

#include <unordered_set>

namespace layerscope {

/// By its name, its type, and the `names` of the whole state dict.
bool looksLikeBuffer(std::string_view name, const TensorSpec& spec, const std::unordered_set<std::string_view>& names);

} // namespace layerscope
