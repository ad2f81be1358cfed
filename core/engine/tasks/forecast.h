// The forecast task: the peaks of a few steps on a GPU, and with a card the largest batch and what would save memory.
#pragma once

#include "core/protocol/messages.h"

namespace layerscope {

/// Sends the Trace of one step and the Forecast, and then the Forecast again as it grows. Throws as profile() does.
void forecast(const std::string& file, const RunSettings& settings, const Send& send);

} // namespace layerscope
