// Marks the parts of an exported graph that can be checkpointed.
#pragma once

#include "core/formats/pt2/exported_program.h"
#include "core/model/layers/blocks.h"

namespace layerscope {

/// Each call of a block becomes one higher-order node "layerscope_block", and each call of torch.utils.checkpoint one
/// "layerscope_checkpoint".
void wrapSegmentes(ExportGraph& graph, const Blocks& blocks);

} // namespace layerscope
