// What a user should know before trusting a run's figures.
#pragma once

#include "core/model/run.h"

namespace layerscope {

/// Those that follow from its sections.
Notices noticesFor(const Run& run);

} // namespace layerscope
