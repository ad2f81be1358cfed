// What a user should know before trusting a run's figures.
#pragma once

#include "core/model/run.h"

namespace layerscope {

/// The notices that follow from the run's sections.
Notices noticesFor(const Run& run);

} // namespace layerscope
