#include "core/analysis/costs/statistics.h"

#include <algorithm>
#include <cmath>

namespace layerscope {
namespace {

double quantile(const std::vector<double>& sorted, double fraction) {
    const double position = fraction * static_cast<double>(sorted.size() - 1);
    const auto below = static_cast<std::size_t>(position);
    return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)], position - std::floor(position));
}

} // namespace

double median(std::vector<double> values) {
    return summarise(std::move(values)).value_or(Duration()).milliseconds;
}

std::optional<Duration> summarise(std::vector<double> milliseconds) {
    if (milliseconds.empty())
        return std::nullopt;
    std::sort(milliseconds.begin(), milliseconds.end());
    Duration duration{quantile(milliseconds, 0.5)};
    if (milliseconds.size() > 1)
        duration.spread = quantile(milliseconds, 0.75) - quantile(milliseconds, 0.25);
    return duration;
}

} // namespace layerscope
