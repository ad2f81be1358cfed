// Makes a model of any size small enough to draw.
#pragma once

#include "core/analysis/graph/boxes.h"

namespace layerscope {

/// Adds a repeat for identical neighbours, a group for a long row of a parent's own operators, and groups wherever a
/// box would still have more than a hundred items.
Boxes folded(Boxes boxes, const Flow& flow, const RowTree& layers);

} // namespace layerscope
