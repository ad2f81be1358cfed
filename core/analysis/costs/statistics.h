// Summarises repeated measurements.
#pragma once

#include "core/model/run.h"

namespace layerscope {

/// 0 for no values.
double median(std::vector<double> values);

/// The median and the interquartile range, interpolated as NumPy's `quantile` does. Unset for no samples.
std::optional<Duration> summarise(std::vector<double> milliseconds);

} // namespace layerscope
