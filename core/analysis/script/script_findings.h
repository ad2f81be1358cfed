// Puts in words what is worth knowing of a recorded script.
#pragma once

#include "core/analysis/script/recorded_process.h"
#include "core/model/run.h"

namespace layerscope {

/// Ranks wait for each other in the backward pass, so the slowest is the one that spends most time outside it. Unset
/// for fewer than two ranks.
std::optional<std::size_t> slowestRankOf(const std::vector<ScriptRank>& ranks);

/// Running out of memory, leaks, a starved device, waits for it, and the slowest rank; the gravest first.
Notices scriptFindings(const Script& script, const MemoryHistory& history, const RecordedProcess* shown);

} // namespace layerscope
