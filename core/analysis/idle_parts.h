// The parts of a model that have weights but were not called, such as a vision tower that was given no image.
#pragma once

#include "core/model/run.h"

#include <string>
#include <vector>

namespace layerscope {

/// Makes their costs and times unknown, since 0 would say that they are free.
void clearIdleParts(Run& run);

/// After that, the paths of the outermost ones that have layers of their own.
std::vector<std::string> idlePartsOf(const Run& run);

} // namespace layerscope
