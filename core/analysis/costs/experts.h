// The share of a mixture of experts that works on each token.
#pragma once

#include "core/model/recording/operator_log.h"

namespace layerscope {

/// The parameters of the experts that a token is not sent to; 0 for a model with no grouped products.
std::int64_t idleExpertParams(const OperatorLog& operatorLog);

} // namespace layerscope
