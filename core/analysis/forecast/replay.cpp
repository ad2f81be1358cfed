#include "core/analysis/forecast/replay.h"

#include "core/analysis/memory/caching_allocator.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace layerscope {

namespace {

/// Unset if it runs out of memory.
std::optional<ForecastPeaks> replayWithin(const Allocations& events, std::int64_t budget) {
    // Linux hands out addresses downwards, which decides between free blocks of one size.
    CachingAllocator::Address lowest = std::int64_t{1} << 62;
    CachingAllocator allocator([&](std::int64_t bytes) {
        return bytes <= budget - allocator.reservedBytes() ? std::optional(lowest -= bytes) : std::nullopt;
    });
    std::vector<CachingAllocator::Address> addresses(events.size());
    for (const auto& [block, bytes] : events) {
        if (bytes == 0)
            allocator.free(addresses[block]);
        else if (const auto address = allocator.allocate(bytes))
            addresses[block] = *address;
        else
            return std::nullopt;
    }
    return ForecastPeaks{.allocatedBytes = allocator.peakAllocatedBytes(),
                         .reservedBytes = allocator.peakReservedBytes()};
}

} // namespace

ForecastPeaks replay(const Allocations& events, std::optional<std::int64_t> budget) {
    if (const auto within = budget ? replayWithin(events, *budget) : std::nullopt)
        return *within;
    ForecastPeaks peaks = replayWithin(events, std::numeric_limits<std::int64_t>::max()).value_or(ForecastPeaks());
    peaks.fits = !budget;
    return peaks;
}

std::int64_t marginOf(const Allocations& events, std::int64_t budget) {
    const ForecastPeaks free = replay(events, std::nullopt);
    const bool fits = replayWithin(events, budget).has_value();
    std::int64_t tooLittle = fits ? free.allocatedBytes - free.allocatedBytes / 8 : budget;
    std::int64_t enough = fits ? std::min(budget, free.reservedBytes) : free.reservedBytes;
    while (enough - tooLittle > 1 << 20) {
        const std::int64_t middle = tooLittle + (enough - tooLittle) / 2;
        (replayWithin(events, middle) ? enough : tooLittle) = middle;
    }
    return budget - enough;
}

std::int64_t cublasWorkspaceBytes(const std::optional<Card>& card) {
    const int generation = card ? static_cast<int>(card->computeCapability) : 0;
    return generation == 9 || generation == 10 || generation == 12 ? 32 << 20 : 8'519'680;
}

std::int64_t largestFittingBatch(const ForecastPeaks& start, std::int64_t budget, std::int64_t ceiling,
                                 const std::function<ForecastPeaks(std::int64_t)>& peaksAt) {
    std::int64_t fitting = start.fits ? start.batch : 0;
    std::int64_t failing = start.fits ? ceiling + 1 : start.batch;
    ForecastPeaks before;
    ForecastPeaks last = start;
    for (int round = 0; failing - fitting > 1; ++round) {
        // Memory is nearly linear in the batch, so a few secants come close. Growing steps from there close the
        // bracket.
        const double slope = static_cast<double>(last.allocatedBytes - before.allocatedBytes) /
                             static_cast<double>(last.batch - before.batch);
        auto guess = static_cast<double>(last.batch);
        if (round < 3 && slope > 0)
            guess += static_cast<double>(budget - last.allocatedBytes) / slope;
        else
            guess += (last.fits ? 1 : -1) * std::ldexp(std::max(1.0, guess / 64), std::max(0, round - 3));
        const bool inside = guess >= static_cast<double>(fitting) && guess <= static_cast<double>(failing);
        const std::int64_t batch = inside              ? static_cast<std::int64_t>(guess)
                                   : failing > ceiling ? std::min(ceiling, 16 * fitting)
                                                       : (fitting + failing) / 2;
        before = std::exchange(last, peaksAt(std::clamp(batch, fitting + 1, failing - 1)));
        (last.fits ? fitting : failing) = last.batch;
    }
    return fitting;
}

} // namespace layerscope
