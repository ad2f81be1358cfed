// Runs a few steps of training or inference, and writes down what a GPU would allocate in them.
#pragma once

#include "core/analysis/forecast/replay.h"
#include "core/engine/measure/loaded_model.h"

namespace layerscope {

struct Plan {
    std::int64_t batch = 1;
    std::optional<std::int64_t> microbatch;
    /// Unset for inference.
    std::optional<TrainSettings> training;
};

/// It starts from the weights alone, so its result does not depend on earlier ones. With `recorded`, one more step
/// fills that in. Throws as training does.
Allocations rehearse(LoadedModel& loaded, const Plan& plan, std::int64_t workspaceBytes, Trace* recorded = nullptr);

} // namespace layerscope
