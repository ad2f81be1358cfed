// A simulation runs at most three of a step's microbatches. This says how many each of them stands for.
#pragma once

#include "core/model/recording/operator_log.h"

namespace layerscope {

/// How often each of the operator log's operations runs in a whole step: once, unless the operator log leaves
/// microbatches out.
std::vector<std::int64_t> operationRepeats(const OperatorLog& operatorLog);

/// The same for its calls, from what operationRepeats() gave.
IndexedList<CallIndex, std::int64_t> callRepeats(const OperatorLog& operatorLog,
                                                 const std::vector<std::int64_t>& ofOperations);

} // namespace layerscope
