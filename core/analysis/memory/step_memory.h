// Breaks down the memory of a training step, operator by operator.
#pragma once

#include "core/model/recording/operator_log.h"

namespace layerscope {

struct StepMemory {
    std::vector<StepMoment> moments;
    IndexedList<CallIndex, std::int64_t> savedBytesByCall;
};

/// Empty for an operator log with no lifetimes. An activation is saved if it lives from the forward pass into the
/// backward pass, and is charged to the call whose gradient is the last to need it. Temporaries are the rest of each
/// peak. The optimizer's operators are split into a few groups, and only the peak of each group is kept. `rows` has the
/// row of each call's layer.
StepMemory stepMemory(const OperatorLog& operatorLog, const IndexedList<CallIndex, RowIndex>& rows);

} // namespace layerscope
