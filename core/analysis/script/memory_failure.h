// Explains why a script ran out of memory, and works out which change would fit.
#pragma once

#include "core/model/recording/script.h"

namespace layerscope {

/// Where it happened, what held the memory, and what to change. `script` gives its leaks and its earlier batches.
std::string memoryFailureText(const MemoryFailure& failure, const Script& script);

/// The largest batch at which all that had been allocated would fit, beside the gradients and the optimizer's state
/// that were still to come. Unset if that is unknown, and 0 if none would.
std::optional<std::int64_t> fittingBatch(const MemoryFailure& failure);

} // namespace layerscope
