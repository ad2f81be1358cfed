// Gives an operator of a profiler's trace what the cost rules need. A trace has neither its arguments' names nor its
// outputs, so a table supplies them.
#pragma once

#include "core/model/recording/operator_log.h"
#include "core/model/recording/profiler_trace.h"

namespace layerscope {

/// Unset if it has no cost rule, or if the trace lacks something that its rule needs. `output` stands in where that is
/// only the shape of a convolution's output.
std::optional<OperatorWork> workOf(const std::string& name, const TracedInputs& inputs,
                                   const TensorSpec* output = nullptr);

/// Whether it is a convolution whose stride and padding the trace does not have, as before PyTorch 2.1.
bool lacksConvolutionSettings(const std::string& name, const TracedInputs& inputs);

/// The shape of its weight, with the sizes in order so that a transposed one is equal. Empty if it takes none.
Shape weightShapeOf(const Operation& operation);

} // namespace layerscope
