// The costs of each operator that the model itself called.
#pragma once

#include "core/analysis/costs/dataflow.h"
#include "core/model/run.h"

namespace layerscope {

struct CountedOperation {
    /// In the trace, at depth 0.
    const Operation* operation = nullptr;
    Costs costs;
    Family family = Family::Other;
    std::string formula;
};

/// Leaves out the operations of the loss and the optimizer.
std::vector<CountedOperation> countOperations(const Trace& trace, const Dataflow& dataflow);

} // namespace layerscope
