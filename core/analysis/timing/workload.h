// Turns an operator log into what a GPU would be given: kernels, and the host's time to launch them.
#pragma once

#include "core/analysis/timing/product_kernels.h"

namespace layerscope {

/// One operator that the model, the loss or the optimizer called.
struct Launch {
    /// Its place in the operator log's operations.
    std::size_t operation = 0;
    /// None for a view.
    Kernels kernels;
    /// In eager Python.
    double hostMilliseconds = 0;
    /// A microbatch of a simulation may stand for several.
    std::int64_t repeats = 1;
};

using Workload = std::vector<Launch>;

/// It counts what the operator log hides too: autocast's casts, a convolution's bias, and copies into another layout.
Workload workloadOf(const OperatorLog& operatorLog);

} // namespace layerscope
