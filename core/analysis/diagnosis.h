// Turns the worker's account of a failure into a message: where, why, and what to do next.
#pragma once

#include "core/protocol/messages.h"

namespace layerscope {

std::string explainFailure(const Model& model, const RunSettings& settings, const Failure& failure);

/// "layer features.0 (Conv2d)", or "the top module".
std::string describeLayer(const Model& model, const std::string& path);

} // namespace layerscope
