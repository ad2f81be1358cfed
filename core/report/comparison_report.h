// The report of compared runs.
#pragma once

#include "core/report/kinds/kind.h"

namespace layerscope {

/// The first run is the baseline.
Report comparisonReport(const Runs& runs, const ReportOptions& options = {});

} // namespace layerscope
