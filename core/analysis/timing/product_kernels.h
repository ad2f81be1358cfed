// The kernels of the operators that have MACs. Each function throws std::out_of_range if an operand is missing.
#pragma once

#include "core/analysis/timing/kernel.h"
#include "core/model/recording/operator_log.h"

namespace layerscope {

using Kernels = std::vector<Kernel>;

// `plain` has the operator's FLOPs, bytes and type.
Kernels productKernels(const Operation& operation, Kernel plain);
Kernels convolutionKernels(const Operation& operation, const Kernel& plain);
Kernels attentionKernels(const Operation& operation, Kernel plain);
Kernels recurrentKernels(const Operation& operation, Kernel plain);

/// One that only reads and writes so many elements of this type.
Kernel streamingKernel(KernelKind kind, DType dtype, double elements, double bytes);

/// 0 for a size far above `scale`, and growing with the logarithm below it.
double smallness(std::int64_t size, double scale);

} // namespace layerscope
