// The work of the operators that have MACs. The table in cost_rules.cpp gives their formulas.
#pragma once

#include "core/analysis/costs/operands.h"

namespace layerscope::work {

/// Maximum, subtraction, exponential, sum and division.
constexpr std::int64_t bilinearFlops = 8;
constexpr std::int64_t softmaxFlops = 5;
/// One for the mean, three for the variance, one to scale.
constexpr std::int64_t normaliseFlops = 5;

Work convolution(const Operands& operands);
Work addedConvolution(const Operands& operands);
Work deformableConvolution(const Operands& operands);
Work deformableConvolutionBackward(const Operands& operands);
Work transposedConvolution(const Operands& operands);
Work timeBatchConvolution(const Operands& operands);

Work linear(const Operands& operands);
Work bilinear(const Operands& operands);
Work product(const Operands& operands);
Work addedProduct(const Operands& operands);
/// With no bias, although the operator may be handed zeros for one.
Work sparseProduct(const Operands& operands);
Work sampledProduct(const Operands& operands);
Work summedProducts(const Operands& operands);

/// Tensors are batch × heads × tokens × features.
Work attention(const Operands& operands);
/// Tensors are batch × tokens × heads × features.
Work tokenMajorAttention(const Operands& operands);
Work multiHeadAttention(const Operands& operands);
Work encoderLayer(const Operands& operands);

Work recurrent(const Operands& operands);
Work recurrentGates(const Operands& operands);

// Each gradient of a product is a product of the same size.
Work convolutionBackward(const Operands& operands);
Work attentionBackward(const Operands& operands);
Work recurrentBackward(const Operands& operands);

} // namespace layerscope::work
