// Finds the largest batch that fits, in few tries, because each try is a simulation.
#pragma once

#include "core/model/forecast.h"

#include <functional>

namespace layerscope {

/// A batch that fits while the next does not; 0 if none fits, and `ceiling` if that does. `start` is known already.
/// Unset as soon as `peaksAt` has no answer.
std::optional<std::int64_t>
largestFittingBatch(const ForecastPeaks& start, std::int64_t budget, std::int64_t ceiling,
                    const std::function<std::optional<ForecastPeaks>(std::int64_t)>& peaksAt);

} // namespace layerscope
