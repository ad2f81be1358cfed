// Where an axis has its ticks, and what they say.
#pragma once

#include "core/report/charts/chart.h"

namespace layerscope {

struct Tick {
    double value = 0;
    std::string text;
};

/// The round values within `view`. `room` is how many labels fit along the axis without touching.
std::vector<Tick> ticksOf(const Chart::Axis& axis, Interval view, double room);

} // namespace layerscope
