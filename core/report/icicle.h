// Lays a run's tree out as an icicle chart of one cost.
#pragma once

#include "core/report/columns.h"

namespace layerscope {

struct IcicleBlock {
    RowIndex layer;
    /// Set for the part of a parent that its own operators or weights make up.
    bool ownPart = false;
    int depth = 0;
    /// In the column's unit.
    double start = 0;
    double width = 0;
    /// Unset for a parent, whose children show the kinds of work.
    std::optional<Family> family;
};

/// Parents before children, and without what costs nothing. A parent is exactly as wide as its parts.
std::vector<IcicleBlock> icicleBlocks(const Run& run, const Column& cost);

} // namespace layerscope
