// The profile task: load a model, record one pass, then time it.
#pragma once

#include "core/protocol/messages.h"

namespace layerscope {

/// Sends progress, the OperatorLog, the Timings, and then BatchTimings for each size of a sweep. Throws TaskFailure,
/// Error, or whatever LibTorch throws. `pause`, unless it is empty, is called before each third of the timed passes.
void profile(const std::string& file, const RunSettings& settings, const ProfileTask& task, const Send& send,
             const std::function<void()>& pause = {});

} // namespace layerscope
