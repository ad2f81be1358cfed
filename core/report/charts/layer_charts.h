// The charts of one run's layers. Their items are places in Run::layers.
#pragma once

#include "core/report/charts/chart.h"

namespace layerscope {

/// Nested blocks: a parent lies above its children, and each is as wide as it is costly. Each family is a series.
Chart icicleChart(const std::shared_ptr<const Run>& run, const Column& cost);

/// Each layer by its FLOPs for a byte and its FLOPs a second, under the card's limits. Empty without a roof.
Chart rooflineChart(const std::shared_ptr<const Run>& run);

} // namespace layerscope
