// Where the wall time of a profiler's trace goes, and how its ranks differ.
#pragma once

#include "core/model/run.h"
#include "core/report/tables/table.h"

#include <array>

namespace layerscope {

/// "kernel time" or "wall time": what the times of a run's layers are.
std::string_view timeKind(const Run& run);

/// One of the parts that TimeShares is made of.
struct TimePart {
    std::string_view key;
    std::string_view title;
    double TimeShares::*milliseconds;
};

constexpr auto timeParts = std::to_array<TimePart>({{"computing_ms", "Computing", &TimeShares::computing},
                                                    {"communication_ms", "Communication", &TimeShares::communication},
                                                    {"copies_ms", "Copies", &TimeShares::copies},
                                                    {"idle_ms", "GPU idle", &TimeShares::idle}});

/// "While the GPU was idle, the CPU was in: DataLoader 12 ms, ...". "" if it never was.
std::string idleText(const TimeShares& shares);

/// A row for each rank of a folder.
Table traceRanksTable(const TraceSummary& trace);

} // namespace layerscope
