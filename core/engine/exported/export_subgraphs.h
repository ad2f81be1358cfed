// The higher-order operators of exported programs: branches, loops, and wrappers around sub-graphs.
#pragma once

#include "core/engine/exported/export_interpreter.h"

namespace layerscope {

/// The kernel takes the node's arguments without its graphs. Throws Error for an operator that we cannot run.
ExportInterpreter::Kernel subgraphKernel(const ExportNode& node, const Placement& placement, const std::string& file);

} // namespace layerscope
