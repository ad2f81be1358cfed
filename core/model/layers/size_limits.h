// The sizes beyond which a run is refused, because it would not end or could not be right.
#pragma once

#include "core/model/layers/model.h"
#include "core/model/settings/run_settings.h"

namespace layerscope {

/// Every microbatch of a batch is traced once.
constexpr std::int64_t mostMicrobatches = 4096;
constexpr std::int64_t mostAccumulatedBatches = 10'000;
/// Of one stack in a config.json. Each is built and traced.
constexpr std::int64_t mostConfiguredLayers = 2000;

/// Throws Error, with the limit, for too many microbatches or too much accumulation.
void checkStepSize(const RunSettings& settings, const Model& model);

/// Throws Error, with the limit, if the inputs have more tokens than `positions`, which is 0 where any length will do.
void checkTextLength(std::int64_t tokens, std::int64_t positions);

} // namespace layerscope
