// Recognises the calls with which a pickle rebuilds a tensor, from PyTorch 0.1 to today.
#pragma once

#include "core/formats/pickle/pickle.h"
#include "core/model/layers/file_contents.h"

namespace layerscope {

/// Unset if the value is not a tensor. `folder` is put before the key of its storage. Throws Error for a tensor that is
/// described wrongly.
std::optional<StoredTensor> asTensor(const PickleValue& value, const std::string& folder);

/// From a tuple of integers, or a torch.Size. Throws Error for anything else.
Shape pickledShape(const PickleValue& value);

/// From a class such as "torch.FloatStorage" or "torch.cuda.HalfTensor", or from "torch.float32".
DType dtypeNamed(std::string_view global);

} // namespace layerscope
