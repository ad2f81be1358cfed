// Gets the timeline of any run that has one, and matches a trace to a model by it. Both can take seconds.
#pragma once

#include "core/model/run.h"

namespace layerscope {

/// A trace, or a run of ours that was timed.
bool mayHaveTimeline(const Run& run);

/// Throws Error, which says why the run has none.
std::shared_ptr<const Timeline> loadTimeline(const Run& run);

/// A trace that has modules, and still has its own names for them.
bool awaitsMatch(const Run& run);

/// A run of ours whose operators were recorded.
bool canNameLayers(const Run& run);

/// The trace with the model's layers; or else as it was, with a notice that says why not.
Run withLayersOf(const Run& model, Run trace);

} // namespace layerscope
