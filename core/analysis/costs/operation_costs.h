// The costs of each operator that the model itself called.
#pragma once

#include "core/analysis/costs/dataflow.h"
#include "core/model/run.h"

#include <span>

namespace layerscope {

struct CountedOperation {
    /// In the operator log.
    const Operation* operation = nullptr;
    Costs costs;
    Family family = Family::Other;
    std::string formula;
};

/// An operation followed by all that it called.
using Nest = std::span<const Operation>;

/// The first of `operations`, followed by all that it called.
Nest firstNest(Nest operations);

CountedOperation countNest(Nest nest, const Dataflow& dataflow);

/// With the shapes of its tensors.
OperatorWork workOf(const CountedOperation& counted);

/// Leaves out the operations of the loss and the optimizer.
std::vector<CountedOperation> countOperations(const OperatorLog& operatorLog, const Dataflow& dataflow);

} // namespace layerscope
