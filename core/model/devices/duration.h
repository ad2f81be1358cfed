// A time, measured or forecast, and what limits it.
#pragma once

#include "core/base/names.h"
#include "core/model/devices/card.h"

namespace layerscope {

/// The middle of repeated measurements, or a forecast.
struct Duration {
    double milliseconds = 0;
    /// The interquartile range; unknown for a single measurement.
    std::optional<double> spread;
    /// Set for a forecast, and only for one: where a measurement would probably lie.
    std::optional<Interval> range;
};

/// What a GPU spends most of a layer's time on.
enum class Bound { Arithmetic, Memory, Launch };

constexpr auto namesOf(Bound /*bound*/) {
    return std::to_array<EnumName>({{"arithmetic"}, {"memory"}, {"launch"}});
}

} // namespace layerscope
