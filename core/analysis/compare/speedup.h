// How much faster one measurement is than another, and whether that is more than noise.
#pragma once

#include "core/model/run.h"

namespace layerscope {

struct Speedup {
    /// The baseline's time over the other's.
    double ratio = 1;
    /// The two relative interquartile ranges, added in quadrature and scaled by the ratio. Unset if either is unknown.
    std::optional<double> spread;
    /// The interquartile ranges overlap, each taken as centred on its median.
    bool withinNoise = false;
    /// Set if either is a forecast.
    std::optional<Interval> range;
};

/// Unset unless both durations are known and above zero.
std::optional<Speedup> speedupOf(const std::optional<Duration>& baseline, const std::optional<Duration>& other);

double samplesPerSecond(std::int64_t batch, const Duration& latency);

/// A run's sweep, or else the one batch size that it was timed at; empty if it was not timed.
std::vector<SweepPoint> batchPoints(const Run& run);

/// The lead in throughput passes from one run to the other.
struct Overtaking {
    /// The first batch size at which the new leader is ahead by more than the noise.
    std::int64_t batch = 0;
    bool byBaseline = false;
};

/// Where the lead changes, among the batch sizes that both sweeps have, in order.
std::vector<Overtaking> overtakings(const std::vector<SweepPoint>& baseline, const std::vector<SweepPoint>& other);
/// Of their sweeps; none between runs that do unlike work.
std::vector<Overtaking> overtakings(const Run& baseline, const Run& other);

} // namespace layerscope
