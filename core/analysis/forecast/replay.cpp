#include "core/analysis/forecast/replay.h"

#include "core/analysis/memory/caching_allocator.h"

#include <algorithm>
#include <limits>

namespace layerscope {

namespace {

/// Unset if it runs out of memory.
std::optional<ForecastPeaks> replayWithin(const Allocations& events, const ForecastTask& task, std::int64_t budget) {
    // Linux hands out addresses downwards, which decides between free blocks of one size.
    CachingAllocator::Address lowest = std::int64_t{1} << 62;
    CachingAllocator allocator([&](std::int64_t bytes) {
        return bytes <= budget - allocator.reservedBytes() ? std::optional(lowest -= bytes) : std::nullopt;
    });
    std::vector<CachingAllocator::Address> addresses(events.size());
    for (const auto& [block, bytes] : events) {
        if (bytes == 0)
            allocator.free(addresses[block]);
        else if (const auto address =
                     allocator.allocate(bytes == AllocationEvent::workspace ? cublasWorkspaceBytes(task.card) : bytes))
            addresses[block] = *address;
        else
            return std::nullopt;
    }
    return ForecastPeaks{.allocatedBytes = allocator.peakAllocatedBytes(),
                         .reservedBytes = allocator.peakReservedBytes()};
}

ForecastPeaks replayUnbounded(const Allocations& events, const ForecastTask& task) {
    return replayWithin(events, task, std::int64_t{1} << 62).value_or(ForecastPeaks());
}

} // namespace

std::optional<std::int64_t> budgetOf(const ForecastTask& task) {
    return task.card ? std::optional(task.card->bytes - task.contextBytes) : std::nullopt;
}

ForecastPeaks replay(const Simulation& simulation, const ForecastTask& task) {
    const auto budget = budgetOf(task);
    const auto within = budget ? replayWithin(simulation.events, task, *budget) : std::nullopt;
    ForecastPeaks peaks = within ? *within : replayUnbounded(simulation.events, task);
    peaks.batch = simulation.plan.batch;
    peaks.fits = within || !budget;
    return peaks;
}

std::optional<std::int64_t> marginOf(const Simulation& simulation, const ForecastTask& task) {
    const auto budget = budgetOf(task);
    if (!budget)
        return std::nullopt;
    const ForecastPeaks free = replayUnbounded(simulation.events, task);
    const bool fits = replayWithin(simulation.events, task, *budget).has_value();
    std::int64_t tooLittle = fits ? free.allocatedBytes - free.allocatedBytes / 8 : *budget;
    std::int64_t enough = fits ? std::min(*budget, free.reservedBytes) : free.reservedBytes;
    while (enough - tooLittle > 1 << 20) {
        const std::int64_t middle = tooLittle + (enough - tooLittle) / 2;
        (replayWithin(simulation.events, task, middle) ? enough : tooLittle) = middle;
    }
    return *budget - enough;
}

std::int64_t cublasWorkspaceBytes(const std::optional<Card>& card) {
    const int generation = card ? static_cast<int>(card->computeCapability) : 0;
    return generation == 9 || generation == 10 || generation == 12 ? 32 << 20 : 8'519'680;
}

} // namespace layerscope
