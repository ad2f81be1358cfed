// Says what the memory of a training step is taken by, operator by operator.
#pragma once

#include "core/model/trace.h"

namespace layerscope {

struct StepMemory {
    /// Their `layer` is still an index in the trace's calls.
    std::vector<StepMoment> moments;
    std::vector<std::int64_t> savedBytesByCall;
};

/// Empty for a trace with no lifetimes. An activation is saved if it lives from the forward pass into the backward
/// pass, and is charged to the call whose gradient is the last to need it. Temporaries are the rest of each peak.
/// Of the optimizer's operators only the highest of each stretch is kept.
StepMemory stepMemory(const Trace& trace);

} // namespace layerscope
