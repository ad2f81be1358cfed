// The time and the loss of each step or epoch of a recorded script.
#pragma once

#include "core/report/charts/chart.h"

namespace layerscope {

// Both take a run that has its script. `unit` is XUnit::Epoch or XUnit::Step.

/// Series i is the stack up to part i of stepParts.
Chart stepTimeChart(const std::shared_ptr<const Run>& run, XUnit unit);
/// A line for each optimizer whose loss could be read.
Chart lossChart(const std::shared_ptr<const Run>& run, XUnit unit);

} // namespace layerscope
