// What the charts of a figure against a size, such as the batch's, have in common.
#pragma once

#include "core/report/charts/chart.h"

namespace layerscope {

/// Adds the lines that have points, with their tooltips, and fits the axes to them and to the chart's levels.
void plotAgainstSize(Chart& chart, std::vector<Chart::Series> lines);

/// Adds a divider, with its label on the side that has more room.
void markSize(Chart& chart, std::int64_t size, std::string text);

} // namespace layerscope
