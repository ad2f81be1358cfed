// Refuses an option that would have no effect, before any work is done.
#pragma once

#include "app/cli/options.h"
#include "core/workspace/opening/open_anything.h"

namespace layerscope::cli {

/// As far as the command line alone tells.
void refuseUnusedOptions(const Options& options);
/// Those that do not apply to this file, or to what the command would make of it.
void refuseUnusedOptions(const Options& options, const Opened& opened);

} // namespace layerscope::cli
