// Decides which of the lines that the collector's probes saw keep tensors are leaks.
#pragma once

#include "core/model/recording/script_events.h"

namespace layerscope {

/// In a step. A list of losses stays below it.
constexpr double leastLeakBytes = 1024;

/// The largest first. A line leaks if it kept memory on two occasions, none of that has been freed since, and no later
/// probe that was long enough has seen it keep nothing. A graph counts even if it is freed, once it has grown for long.
std::vector<Leak> leaksIn(const std::vector<collected::Probe>& probes, const std::vector<collected::Released>& released,
                          double stepsInEpoch);

} // namespace layerscope
