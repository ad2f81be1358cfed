#include "core/analysis/forecast/batch_search.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace layerscope {

std::optional<std::int64_t>
largestFittingBatch(const ForecastPeaks& start, std::int64_t budget, std::int64_t ceiling,
                    const std::function<std::optional<ForecastPeaks>(std::int64_t)>& peaksAt) {
    std::int64_t fitting = start.fits ? start.batch : 0;
    std::int64_t failing = start.fits ? ceiling + 1 : start.batch;
    ForecastPeaks before;
    ForecastPeaks last = start;
    for (int round = 0; failing - fitting > 1; ++round) {
        // Memory is nearly linear in the batch, so three rounds follow the line through the last two tries. Later
        // rounds step away from the last try, twice as far each time, and bisect once a step would pass a known size.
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
        const auto peaks = peaksAt(std::clamp(batch, fitting + 1, failing - 1));
        if (!peaks)
            return std::nullopt;
        before = std::exchange(last, *peaks);
        (last.fits ? fitting : failing) = last.batch;
    }
    return fitting;
}

} // namespace layerscope
