// Bridges between LibTorch's tensors and our plain values.
#pragma once

#include "core/formats/io/archive.h"
#include "core/formats/pickle/saved_values.h"

#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>

namespace layerscope {

c10::ScalarType toScalarType(DType dtype);
DType toDType(c10::ScalarType type);

/// From metadata alone, so it is safe for a tensor on any device.
TensorSpec specOf(const at::Tensor& tensor);

/// The defined tensors in any nesting of lists, tuples, dicts and class instances, in order.
std::vector<at::Tensor> tensorsIn(const c10::IValue& value);

/// Reads a tensor onto the CPU from the archive entry with its storage. Throws Error if the entry is too short for it.
at::Tensor readTensor(const Archive& archive, const std::string& entry, const StoredTensor& stored);

} // namespace layerscope
