// Runs a few steps of training or inference, and writes down what a GPU would allocate in them.
#pragma once

#include "core/engine/measure/loaded_model.h"
#include "core/model/recording.h"

namespace layerscope {

/// Starts from the weights alone, so the result does not depend on earlier rehearsals. If `recorded` is given, one more
/// step is run and recorded into it. Throws as training does.
Allocations rehearse(LoadedModel& loaded, const Plan& plan, Trace* recorded = nullptr);

} // namespace layerscope
