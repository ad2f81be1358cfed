// The one name of a run, which the run list, the charts and the reports all use.
#pragma once

#include "core/model/run.h"

namespace layerscope {

/// Where it ran, and the settings that differ from the defaults: "CPU, bfloat16". It needs no other run to be known.
std::string nameFromSettings(const Run& run);

/// The user's name for it, or else that one with its number: "CPU, bfloat16 #2".
std::string runName(const Run& run);

/// With its model, for a title: "resnet50.pt · CPU".
std::string fullName(const Run& run);

/// "inference", "training", "serving", or what else it is.
std::string_view taskWord(const Run& run);

} // namespace layerscope
