// The errors of a candidate's layers, and the norms of a script's layers over its steps.
#pragma once

#include "core/report/charts/chart.h"
#include "core/report/tables/table.h"

namespace layerscope {

/// In the order in which the layers end, on a log scale. Its items are rows of Run::layers. Empty without values.
Chart errorChart(const std::shared_ptr<const Run>& run);

/// A heat map with a row for each layer. Empty if the run has no norms.
Chart normChart(const std::shared_ptr<const Run>& run, bool ofGradients);
/// A row for each layer in each step of that map.
Table normTable(const Norms& norms);

} // namespace layerscope
