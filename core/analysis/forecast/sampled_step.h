// Makes the allocations of a GPU from the one step that a recording has sampled.
#pragma once

#include "core/model/recording/recording.h"

namespace layerscope {

/// Rewrites a step that ran on a CPU where a GPU's kernels differ: dropout, attention, scratch space and the optimizer.
void adaptToGpu(OperatorLog& step);

/// Fills in the events of two such steps in a row, and which of them follow the batch.
void addAllocations(const OperatorLog& step, bool hasWorkspaces, ScriptSteps& steps);

} // namespace layerscope
