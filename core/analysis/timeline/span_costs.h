// Counts the MACs and FLOPs of a profiler's trace, from the shapes of its operators' inputs.
#pragma once

#include "core/model/recording/profiler_trace.h"

namespace layerscope {

/// The outermost operator that can be counted is, as in our own runs. Its costs then go to the operator inside it that
/// took the most time, so that one row has both. The spans must have been attributed. Returns whether the size of any
/// convolution's output had to be taken from the operator after it.
bool countSpans(Timeline& timeline, const IndexedList<WorkIndex, TracedInputs>& inputs);

} // namespace layerscope
