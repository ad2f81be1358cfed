// The kinds of index in models, traces and runs.
#pragma once

#include "core/base/index.h"

namespace layerscope {

/// A layer of a LayerTree.
using LayerIndex = Index<struct LayerTag>;
/// One call of a layer, in a OperatorLog.
using CallIndex = Index<struct CallTag>;
/// A row of a Run's table. The tree's rows are in another order than the LayerTree's layers.
using RowIndex = Index<struct RowTag>;

// The whole model comes first in each.
constexpr LayerIndex topLayer(0);
constexpr CallIndex topCall(0);
constexpr RowIndex topRow(0);

} // namespace layerscope
