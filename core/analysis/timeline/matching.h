// Matches the modules of a profiler's trace, such as Linear_0, to the layer paths of a model.
#pragma once

#include "core/model/run.h"

namespace layerscope {

/// The trace's run with the model's tree in place of its own. `recorded` is the trace of `model`, a run of ours.
/// docs/traces.md gives the method. Throws Error, with the reason, for a match that would be doubtful.
Run matchedToModel(Run trace, const Timeline& timeline, const Run& model, const OperatorLog& recorded);

} // namespace layerscope
