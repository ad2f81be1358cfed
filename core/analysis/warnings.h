// What a user should know before trusting a run's figures.
#pragma once

#include "core/model/run.h"

namespace layerscope {

std::vector<std::string> warningsFor(const Run& run);

} // namespace layerscope
