// Fits constants to measured times. The same observations always give the same constants.
#pragma once

#include "core/analysis/timing/constants.h"

namespace layerscope {

/// The time that some kernels took together on one card.
struct Observation {
    /// Each distinct kernel, and how often it ran.
    std::vector<std::pair<IdealKernel, double>> kernels;
    double milliseconds = 0;
    double weight = 1;
    /// Numbered from 0.
    std::size_t card = 0;

    Observation(const std::vector<Kernel>& all, const Card& on, Tf32 tf32, double measuredMilliseconds);

    double forecast(const Constants& constants) const;
};

using Observations = std::vector<const Observation*>;

/// What holds for any card. That one card is quicker or slower throughout is allowed for, and left out of the result.
Constants fitAnyCard(const Observations& observations);

/// `general` with what the one card of these observations has of its own. The kinds of kernel that take a noticeable
/// part of their times count as measured.
CardTuning fitOneCard(const Observations& observations, CardTuning general);

} // namespace layerscope
