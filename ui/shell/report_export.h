// The report of a run or a comparison, as the command line writes it.
#pragma once

#include "core/workspace/library/run_library.h"
#include "ui/widgets/export.h"

namespace layerscope {

/// One run has its own report, and several that of their comparison.
Export reportExport(const Runs& runs);

} // namespace layerscope
