// Tells steady growth of memory from warm-up, noise, a single jump, and a peak that is never reset.
#pragma once

#include "core/model/recording/memory.h"

namespace layerscope {

/// Sets the history's trend and growth from its series. docs/memory.md gives the method.
void assessGrowth(MemoryHistory& history);

/// The trend in a sentence or two: for growth, its rate and when memory would run out.
std::string trendText(const MemoryHistory& history);

/// The growth in bytes, and the period that they are for: "an epoch", "per 1000 steps", "an hour".
std::pair<double, std::string> growthRate(const MemoryHistory& history);

} // namespace layerscope
