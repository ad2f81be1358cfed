// Says where a GPU's time goes, and what the CPU was doing while it was idle.
#pragma once

#include "core/model/recording/profiler_trace.h"

namespace layerscope {

/// The GPU whose kernels take the most time; unset if there are no kernels.
std::optional<int> busiestDevice(const Timeline& timeline);

/// Of the busiest GPU in `range`, divided by `passes`.
TimeShares timeSharesOf(const Timeline& timeline, TimeRange range, int passes);

/// The time in which any kernel ran, on any stream.
Nanoseconds busyTime(const Timeline& timeline);

} // namespace layerscope
