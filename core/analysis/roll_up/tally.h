// The figures that add up over operators and layers, whatever has measured or forecast them.
#pragma once

#include "core/analysis/timing/schedule.h"
#include "core/model/run.h"

#include <array>

namespace layerscope {

/// The time of some operators in one phase. A source fills in the one part that it knows.
struct TimeTally {
    /// From timed passes: the sum of the operators' medians. Unlike the median of their sums, it adds up over layers.
    double milliseconds = 0;
    /// From timed passes: the operators' sum in each, which gives the spread.
    std::vector<double> ofPasses;
    /// From the spans of a timeline.
    double nanoseconds = 0;
    /// From a forecast.
    TimeEstimate estimate;

    void addPasses(const std::vector<double>& more);
    TimeTally& operator+=(const TimeTally& other);
};

struct Tally {
    Sizes sizes;
    /// Its arithmetic and traffic are those of the forward pass.
    Costs costs;
    std::int64_t backwardMacs = 0;
    std::int64_t backwardFlops = 0;
    std::int64_t savedBytes = 0;
    /// Of operators.
    std::int64_t calls = 0;
    std::int64_t kernels = 0;
    TimeTally forward;
    TimeTally backward;
    /// The FLOPs that are done in the forward time. They differ from those of `costs` where a range of a timeline cuts
    /// through an operator, or between it and its kernels.
    double flopsDone = 0;
    std::array<std::int64_t, static_cast<std::size_t>(Family::Other) + 1> flopsByFamily{};
    /// The call with the most FLOPs, whose formula and shapes stand for all.
    const OperatorWork* heaviest = nullptr;

    TimeTally& timeIn(Phase phase) { return phase == Phase::Backward ? backward : forward; }
    double nanoseconds() const { return forward.nanoseconds + backward.nanoseconds; }
    bool isIdle() const { return calls == 0 && kernels == 0 && nanoseconds() == 0; }
    bool isLighterThan(const Costs& call) const { return !heaviest || heaviest->costs.flops < call.flops; }
    Family family() const;

    /// These throw Error where a figure would overflow.
    void addCosts(const Costs& more, Family kind, Phase phase);
    Tally& operator+=(const Tally& other);
};

} // namespace layerscope
