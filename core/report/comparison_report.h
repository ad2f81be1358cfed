// The report of compared runs.
#pragma once

#include "core/analysis/compare/comparison.h"
#include "core/report/kinds/kind.h"

namespace layerscope {

/// The first run is the baseline.
/// The verdict first, and then the problems of each run and the layer that loses most.
Findings findingsOf(const Comparison& comparison, const ReportOptions& options);

Report comparisonReport(const Runs& runs, const ReportOptions& options = {});

} // namespace layerscope
