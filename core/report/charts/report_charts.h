// Which charts a report has.
#pragma once

#include "core/analysis/compare/comparison.h"
#include "core/report/charts/chart.h"
#include "core/report/formats/report.h"

namespace layerscope {

// Both give the most telling chart first, and none that is empty.

std::vector<Chart> chartsOf(const std::shared_ptr<const Run>& run);
/// The layers are taken at `depth`, or else at the suggested one.
std::vector<Chart> chartsOf(const Comparison& comparison, std::optional<int> depth = std::nullopt);

/// The charts, drawn.
Section chartsSection(const std::vector<Chart>& charts);

} // namespace layerscope
