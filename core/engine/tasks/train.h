// The train task: run epochs, and look closely at one step.
#pragma once

#include "core/protocol/messages.h"

namespace layerscope {

/// Sends the Conditions, then each Epoch as it ends. After the first come the OperatorLog and the Timings of a few more
/// steps, which belong to no epoch. Throws as profile() does.
void train(const std::string& file, const RunSettings& settings, const TrainTask& task, const Send& send);

} // namespace layerscope
