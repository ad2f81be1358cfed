#include "core/analysis/compare/speedup.h"

#include "core/analysis/compare/likeness.h"
#include "core/model/layers/input_binding.h"

#include <algorithm>
#include <cmath>

namespace layerscope {

std::optional<Speedup> speedupOf(const std::optional<Duration>& baseline, const std::optional<Duration>& other) {
    if (!baseline || !other || baseline->milliseconds <= 0 || other->milliseconds <= 0)
        return std::nullopt;
    Speedup speedup{baseline->milliseconds / other->milliseconds};
    if (baseline->spread && other->spread) {
        speedup.spread = speedup.ratio *
                         std::hypot(*baseline->spread / baseline->milliseconds, *other->spread / other->milliseconds);
        speedup.withinNoise =
            std::abs(baseline->milliseconds - other->milliseconds) <= (*baseline->spread + *other->spread) / 2;
    }
    if (baseline->range || other->range) {
        const Interval before = baseline->range.value_or(Interval{baseline->milliseconds, baseline->milliseconds});
        const Interval after = other->range.value_or(Interval{other->milliseconds, other->milliseconds});
        if (after.low > 0)
            speedup.range = {before.low / after.high, before.high / after.low};
    }
    return speedup;
}

double samplesPerSecond(std::int64_t batch, const Duration& latency) {
    return 1000 * static_cast<double>(batch) / latency.milliseconds;
}

std::vector<SweepPoint> batchPoints(const Run& run) {
    const auto latency = run.latency();
    if (!run.sweep.empty() || !latency)
        return run.sweep;
    return {{batchSizeOf(run.execution->conditions.inputs), *latency, run.peakBytes().value_or(0)}};
}

std::vector<Overtaking> overtakings(const std::vector<SweepPoint>& baseline, const std::vector<SweepPoint>& other) {
    std::vector<Overtaking> changes;
    std::optional<bool> baselineLeads;
    for (const auto& point : baseline) {
        const auto same = std::find_if(other.begin(), other.end(), [&](auto& it) { return it.batch == point.batch; });
        const auto speedup = same == other.end() ? std::nullopt : speedupOf(point.latency, same->latency);
        if (!speedup || speedup->withinNoise)
            continue;
        const bool leads = speedup->ratio < 1;
        if (baselineLeads == !leads)
            changes.push_back({point.batch, leads});
        baselineLeads = leads;
    }
    return changes;
}

std::vector<Overtaking> overtakings(const Run& baseline, const Run& other) {
    return likenessOf(baseline, other).comparesWhole() ? overtakings(baseline.sweep, other.sweep)
                                                       : std::vector<Overtaking>();
}

} // namespace layerscope
