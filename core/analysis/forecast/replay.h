// Replays the allocations of some steps through the caching allocator, and searches for the largest batch.
#pragma once

#include "core/model/forecast.h"

#include <functional>
#include <span>

namespace layerscope {

struct AllocationEvent {
    /// The index of the event that allocated the block: its own for an allocation.
    std::size_t block = 0;
    /// 0 for a free.
    std::int64_t bytes = 0;
};

using Allocations = std::vector<AllocationEvent>;

/// With `budget` the allocator may reserve no more than that. If they do not fit in it, the peaks are those without
/// one.
ForecastPeaks replay(const Allocations& events, std::optional<std::int64_t> budget);

/// The budget less the smallest one in which they fit, to a mebibyte or two.
std::int64_t marginOf(const Allocations& events, std::int64_t budget);

/// What cuBLAS keeps for each thread that multiplies matrices.
std::int64_t cublasWorkspaceBytes(const std::optional<Card>& card);

/// A batch that fits while the next does not; 0 if none fits, and `ceiling` if that does. `start` is known already.
std::int64_t largestFittingBatch(const ForecastPeaks& start, std::int64_t budget, std::int64_t ceiling,
                                 const std::function<ForecastPeaks(std::int64_t)>& peaksAt);

} // namespace layerscope
