// The profile task: load a model, record one pass, then time it.
#pragma once

#include "core/model/protocol.h"

#include <functional>

namespace layerscope {

using Send = std::function<void(const Message&)>;

/// Sends progress, the Trace, and then the Timings. Throws TaskFailure, Error, or whatever LibTorch throws.
void profile(const std::string& file, const ProfileSettings& settings, const Send& send);

} // namespace layerscope
