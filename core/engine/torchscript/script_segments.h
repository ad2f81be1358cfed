// Activation checkpointing in TorchScript.
#pragma once

#include "core/engine/torchscript/script_graph.h"
#include "core/model/layers/blocks.h"

namespace layerscope {

/// A copy of a marked graph in which each block is checkpointed, but for those inside a branch or a loop. Null if that
/// leaves none. It must run under a MarkerListener, and `paths` must outlive it.
ScriptGraph withCheckpoints(const ScriptGraph& marked, const c10::IValue& module, const ModulePaths& paths,
                            const Blocks& blocks, c10::DeviceType device);

} // namespace layerscope
