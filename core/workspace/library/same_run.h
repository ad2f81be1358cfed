// Tells whether what has just been read is a run that is known already.
#pragma once

#include "core/model/run.h"

namespace layerscope {

/// Whether `later` is `earlier` again, or a later stage of it. Within the library that is the same label's id, but a
/// file that is read again gets a new label, and a saved run's id cannot be trusted.
bool isSameRun(const Run& earlier, const Run& later);

/// Whether `run` is the same as a saved copy, with all the figures that the copy shows.
bool holdsAllOf(const Run& run, const Run& copy);

/// Whether both are known to be of one file, as it was. Runs of version 1 of the format do not say.
bool areOfSameFile(const Run& one, const Run& other);

/// How far it has got: in steps, epochs or points.
std::size_t lengthOf(const Run& run);

bool isRunningScript(const Run& run);

std::shared_ptr<const Run> relabelled(Run run, RunLabel label);

} // namespace layerscope
