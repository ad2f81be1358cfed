// What a forecast leaves out, which is said beside its figures.
#pragma once

#include "core/model/run.h"

namespace layerscope {

/// A few sentences on what applies to this forecast.
std::string leftOutText(const Run& run);

} // namespace layerscope
