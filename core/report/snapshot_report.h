// A memory snapshot in words, as text and as CSV.
#pragma once

#include "core/analysis/memory/snapshot_analysis.h"
#include "core/report/summary.h"

namespace layerscope {

std::vector<Headline> snapshotHeadlines(const SnapshotSection& section);

/// Throws Error if a saved run has kept only its peaks.
const Snapshot& snapshotOf(const Run& run);

/// Its source line, or else what is known instead.
std::string lineName(const Snapshot& snapshot, const LiveLine& line);

/// One frame on each line, the innermost first.
std::string stackText(const Snapshot& snapshot, StackIndex stack);

std::string fragmentationText(const MemoryState& state);

/// What is alive at the peak, and how fragmented the rest is.
std::string snapshotText(const Snapshot& snapshot);

/// A row for each source line.
std::string liveLinesCsv(const Snapshot& snapshot, const MemoryState& state);

/// A row for each moment.
std::string levelsCsv(const DeviceMemory& memory);

} // namespace layerscope
