// Runs a task on shapes alone, and where that cannot be done, on the CPU with real values.
#pragma once

#include "core/engine/measure/loaded_model.h"

namespace layerscope {

/// Loads the model and calls `task`. If either fails on the meta device, both are done again on the CPU, provided that
/// the file has its weights and they fit in memory; the conditions then say why.
void onShapesAlone(const std::string& file, RunSettings settings, const Send& send,
                   const std::function<void(LoadedModel&)>& task);

/// The dry task: sends the OperatorLog of one pass.
void dryRun(const std::string& file, const RunSettings& settings, const Send& send);

} // namespace layerscope
