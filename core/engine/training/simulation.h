// Runs a few steps of training or inference, and writes down what a GPU would allocate in them.
#pragma once

#include "core/engine/measure/loaded_model.h"
#include "core/model/recording/recording.h"

namespace layerscope {

/// Starts from the weights alone, so the result does not depend on earlier simulations. If `recorded` is given, one
/// more step is run and recorded into it. Throws as training does.
Allocations simulate(LoadedModel& loaded, const Plan& plan, OperatorLog* recorded = nullptr);

} // namespace layerscope
