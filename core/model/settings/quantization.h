// Weights that are stored in fewer bits than they are computed in.
#pragma once

#include "core/base/names.h"
#include "core/model/tensors/tensor_spec.h"

namespace layerscope {

/// Int4 is GPTQ's and AWQ's.
enum class Quantization { None, Nf4, Int8, Fp8, Int4 };

constexpr auto namesOf(Quantization /*kind*/) {
    return std::to_array<EnumName>({{"off"}, {"nf4"}, {"int8"}, {"fp8"}, {"int4"}});
}

int bitsOf(Quantization kind);

/// With its scales, which only nf4 can nest. `kind` is not None.
std::int64_t quantizedBytes(const TensorSpec& weight, Quantization kind, bool nestedScales);

} // namespace layerscope
