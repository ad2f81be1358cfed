// The report of one run of any kind.
#pragma once

#include "core/report/kinds/kind.h"

namespace layerscope {

/// Its functions throw Error if the run lacks the rows that were asked for.
Report runReport(const std::shared_ptr<const Run>& run, const ReportOptions& options = {});

} // namespace layerscope
