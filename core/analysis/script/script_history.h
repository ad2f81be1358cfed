// Gives a recorded script its series of memory, and tells a leak from a growing cache and from growing batches.
#pragma once

#include "core/analysis/script/step_tally.h"
#include "core/base/notice.h"
#include "core/model/recording/script_events.h"

#include <span>

namespace layerscope {

struct ScriptHistory {
    MemoryHistory history;
    /// What there is to say of memory that rises, beside the leaks.
    Notices notices;
};

/// `tallies` has an item for each of the script's ranks. The series by epoch come first, if it has several epochs.
/// `host` has the readings of the rank that is shown.
ScriptHistory scriptHistory(const Script& script, const std::vector<Tallies>& tallies,
                            std::span<const collected::HostMemory> host);

} // namespace layerscope
