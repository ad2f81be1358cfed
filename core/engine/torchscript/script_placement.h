// Applies a Placement to a TorchScript module and to its graph. Module::to does neither fully.
#pragma once

#include "core/engine/program/placement.h"
#include "core/engine/torchscript/script_graph.h"

namespace layerscope {

/// Moves every tensor in the module, keeping tied ones tied, and rewrites the constants of its inlined graph.
void placeScript(const c10::IValue& module, torch::jit::Graph& graph, const Placement& placement);

} // namespace layerscope
