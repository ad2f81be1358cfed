// A memory snapshot in words and tables.
#pragma once

#include "core/analysis/memory/snapshot_analysis.h"
#include "core/report/formats/report.h"
#include "core/report/tables/table.h"

namespace layerscope {

/// Throws Error if a saved run has kept only its peaks.
const Snapshot& snapshotOf(const Run& run);

/// Its source line, or else what is known instead.
std::string lineName(const Snapshot& snapshot, const LiveLine& line);

/// One frame on each line, the innermost first.
std::string stackText(const Snapshot& snapshot, StackIndex stack);

std::string fragmentationText(const MemoryState& state);

/// What is alive, with a row for each source line. It reads from `snapshot`, which must outlive it.
Table liveLinesTable(const Snapshot& snapshot, const MemoryState& state);
/// For programs: a row for each moment. It reads from `memory`, which must outlive it.
Table levelsTable(const DeviceMemory& memory);
void addSnapshot(Json& report, const SnapshotSection& section);

} // namespace layerscope
