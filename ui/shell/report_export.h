// A run's report, as the command line writes it.
#pragma once

#include "core/workspace/library/run_library.h"
#include "ui/widgets/export.h"

namespace layerscope {

/// Of the library's current run, as it is once the file has been chosen.
Export reportExport(const RunLibrary& library);

} // namespace layerscope
