// The costs that a chart or the graph can show.
#pragma once

#include "core/model/run.h"

class QComboBox;

namespace layerscope {

/// Fills the box with the run's costs that add up, each with its column's key as data, and selects the usual one.
void listCosts(QComboBox& box, const Run& run);

} // namespace layerscope
