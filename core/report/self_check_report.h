// A self-check as text for a bug ticket, as JSON and as CSV.
#pragma once

#include "core/model/self_check.h"

namespace layerscope {

/// Whether it has passed, in a sentence.
std::string selfCheckVerdict(const SelfCheckResult& result);
/// Beyond the host's name, it holds nothing of the user's unless an error names it.
std::string selfCheckText(const SelfCheckResult& result, bool isFinished = true);
std::string selfCheckJson(const SelfCheckResult& result);
std::string selfCheckCsv(const SelfCheckResult& result);

} // namespace layerscope
