// Lays the last timed pass or step of one of our own runs out as a timeline.
#pragma once

#include "core/model/run.h"

namespace layerscope {

/// Unset if the recording has no timed pass.
std::optional<Timeline> timelineOf(const Recording& recording, const Run& run);

} // namespace layerscope
