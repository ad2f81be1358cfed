// Runs a few steps of training or inference, and writes down what a GPU would allocate in them.
#pragma once

#include "core/engine/measure/loaded_model.h"
#include "core/model/recording.h"

namespace layerscope {

/// It starts from the weights alone, so its result does not depend on earlier ones. With `recorded`, one more step
/// fills that in. Throws as training does.
Allocations rehearse(LoadedModel& loaded, const Plan& plan, Trace* recorded = nullptr);

} // namespace layerscope
