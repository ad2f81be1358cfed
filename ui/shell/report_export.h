// Gathers the charts of the pages, and the graph, into a run's report.
#pragma once

#include "ui/pages/page.h"

namespace layerscope {

/// Of the library's current run, as it is once the file has been chosen.
Export reportExport(const RunLibrary& library, const QList<Page*>& pages);

} // namespace layerscope
