// Weights that are stored in fewer bits than they are computed in.
#pragma once

#include "core/base/names.h"
#include "core/model/tensors/tensor_spec.h"

#include <optional>
#include <string>
#include <vector>

namespace layerscope {

/// Int4 is GPTQ's and AWQ's.
enum class Quantization { None, Nf4, Int8, Fp8, Int4, Mxfp4, Nvfp4 };

constexpr auto namesOf(Quantization /*kind*/) {
    return std::to_array<EnumName>({{"off"}, {"nf4"}, {"int8"}, {"fp8"}, {"int4"}, {"mxfp4"}, {"nvfp4"}});
}

/// What a model's own files say of its quantization, beyond its kind.
struct QuantizationLayout {
    /// How many weights share a scale, with 0 for a whole matrix; unset for what is usual with that kind.
    std::optional<std::int64_t> groupSize;
    /// The layers that are left as they are: parts of paths, with * for any text, or "re:" and a regular expression.
    std::vector<std::string> skipped;
    /// What a server keeps its keys and values in; unset for the model's precision.
    std::optional<DType> cacheType;

    bool operator==(const QuantizationLayout&) const = default;
};

int bitsOf(Quantization kind);

/// With its scales, which only nf4 can nest. `kind` is not None.
std::int64_t quantizedBytes(const TensorSpec& weight, Quantization kind, bool nestedScales,
                            std::optional<std::int64_t> groupSize);

} // namespace layerscope
