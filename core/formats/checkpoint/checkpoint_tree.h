// Builds the layer tree of one model in a checkpoint: from a pickled module, or from the names in a state dict.
#pragma once

#include "core/formats/checkpoint/checkpoint_parts.h"
#include "core/model/layers/model.h"

namespace layerscope {

/// The wrappers of DataParallel, torch.compile and FSDP are left out of its paths.
LayerTree checkpointTree(const FileContents& contents, const FoundPart& part, const std::vector<bool>& ofOptimizer);

} // namespace layerscope
