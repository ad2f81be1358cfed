// Weights that are stored in fewer bits than they are computed in.
#pragma once

#include "core/base/names.h"
#include "core/model/tensor_spec.h"

#include <set>

namespace layerscope {

struct Model;
struct Weight;

/// Int4 is GPTQ's and AWQ's.
enum class Quantization { None, Nf4, Int8, Fp8, Int4 };

constexpr auto namesOf(Quantization /*kind*/) {
    return std::to_array<EnumName>({{"off"}, {"nf4"}, {"int8"}, {"fp8"}, {"int4"}});
}

int bitsOf(Quantization kind);

/// How torch.ao.quantization has stored the model's weights: Int8 or Int4 if it has quantized any; else None.
Quantization torchQuantization(const Model& model);

/// With its scales, which only nf4 can nest. `kind` is not None.
std::int64_t quantizedBytes(const TensorSpec& weight, Quantization kind, bool nestedScales);

/// The dotted names of the matrices of its linear layers, but for the one that gives its output.
std::set<std::string> quantizableMatrices(const Model& model);

/// The dotted names of the weights that each hold all the experts of a layer.
std::set<std::string> stackedExperts(const Model& model);

/// What a weight takes on a device. One that was quantized in its file stays as it is there.
std::int64_t heldBytes(const Weight& weight, std::optional<DType> convertedTo);

} // namespace layerscope
