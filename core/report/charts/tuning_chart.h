// The trials of a tuning: speed against error.
#pragma once

#include "core/report/charts/chart.h"

namespace layerscope {

/// Its items are places in listedTrials(). Empty until a trial has been timed.
Chart tuningChart(const Run& run);

} // namespace layerscope
