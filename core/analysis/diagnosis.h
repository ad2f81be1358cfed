// Turns the worker's account of a failure into a message: where, why, and what to do next.
#pragma once

#include "core/protocol/messages.h"

namespace layerscope {

Notice explainFailure(const Model& model, const RunSettings& settings, const Failure& failure);

/// "layer features.0 (Conv2d)", "the top module" or "the loss".
std::string describePlace(const Model& model, const Place& place);

} // namespace layerscope
