// What the reports say of a profiler's trace, beside its tables.
#pragma once

#include "core/report/summary.h"

namespace layerscope {

std::vector<Headline> traceHeadlines(const Run& run, const TraceSummary& trace);

/// "recorded on NVIDIA H100", "bfloat16" and so on.
std::vector<std::string> traceConditions(const Run& run, const TraceSummary& trace);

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

/// Titles, and a line for each rank of a folder.
std::vector<std::vector<std::string>> rankLines(const TraceSummary& trace);

/// Where the time goes, and the ranks.
std::string traceText(const TraceSummary& trace);

} // namespace layerscope
