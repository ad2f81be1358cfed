// The keys that a profiler's trace and a memory snapshot add to a run's JSON. docs/command-line.md lists them.
#pragma once

#include "core/report/json_values.h"

namespace layerscope {

void addTrace(Json& report, const Run& run, const TraceSummary& trace);
void addSnapshot(Json& report, const SnapshotSection& section);

} // namespace layerscope
