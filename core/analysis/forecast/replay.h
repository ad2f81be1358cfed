// Replays the allocations of some steps through the caching allocator of one card.
#pragma once

#include "core/model/recording/recording.h"
#include "core/model/settings/run_settings.h"

namespace layerscope {

/// What cuBLAS keeps for each thread that multiplies matrices.
std::int64_t cublasWorkspaceBytes(const std::optional<Card>& card);

/// The allocator may reserve no more than the card has beside the context. If they do not fit in that, the peaks are
/// those on a card without a limit.
ForecastPeaks replay(const Simulation& simulation, const ForecastTask& task);

/// What the card has beside the context, less the least in which they fit, to a mebibyte or two. Unset without a card.
std::optional<std::int64_t> marginOf(const Simulation& simulation, const ForecastTask& task);

/// What the card has beside the context; unset without a card.
std::optional<std::int64_t> budgetOf(const ForecastTask& task);

} // namespace layerscope
