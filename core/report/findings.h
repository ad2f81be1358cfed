// The few things that are most worth knowing of a run.
#pragma once

#include "core/model/run.h"
#include "core/report/formats/report.h"

namespace layerscope {

/// At most five, with the problems first.
Findings findingsOf(const Run& run);

} // namespace layerscope
