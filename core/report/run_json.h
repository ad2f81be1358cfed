// A run as JSON. The keys are a contract, which docs/json.md lists.
#pragma once

#include "core/report/kinds/kind.h"

namespace layerscope {

Json runJson(const Run& run, const ReportOptions& options);

} // namespace layerscope
