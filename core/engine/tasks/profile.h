// The profile task: load a model, record one pass, then time it.
#pragma once

#include "core/protocol/messages.h"

namespace layerscope {

/// Sends progress, the Trace, the Timings, and then BatchTimings for each size of a sweep. Throws TaskFailure, Error,
/// or whatever LibTorch throws.
void profile(const std::string& file, const RunSettings& settings, const ProfileTask& task, const Send& send);

} // namespace layerscope
