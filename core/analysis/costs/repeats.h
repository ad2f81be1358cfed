// A rehearsal runs at most three of a step's microbatches. This says how many each of them stands for.
#pragma once

#include "core/model/trace.h"

namespace layerscope {

/// How often each of the trace's operations runs in a whole step: once, unless the trace leaves microbatches out.
std::vector<std::int64_t> operationRepeats(const Trace& trace);

/// The same for its calls, from what operationRepeats() gave.
IndexedList<CallIndex, std::int64_t> callRepeats(const Trace& trace, const std::vector<std::int64_t>& ofOperations);

} // namespace layerscope
