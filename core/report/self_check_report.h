// The report of a self-check.
#pragma once

#include "core/model/self_check.h"
#include "core/report/formats/report.h"

namespace layerscope {

/// Whether it has passed, in a sentence.
std::string selfCheckVerdict(const SelfCheckResult& result);

/// It suits a bug ticket: beyond the host's name, it holds nothing of the user's unless an error names it.
Report selfCheckReport(const SelfCheckResult& result, bool isFinished = true);

} // namespace layerscope
