// Makes a Run of a profiler's trace.
#pragma once

#include "core/model/run.h"

namespace layerscope {

Run traceRun(const std::string& file, ProfilerTrace trace);

/// Its row among the ranks of a folder.
RankSummary rankSummaryOf(const Run& run);

/// The run of one rank, as that of the folder that has them all.
Run withRanks(Run run, const std::string& folder, std::vector<RankSummary> ranks);

} // namespace layerscope
