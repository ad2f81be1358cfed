// Which of a model's layers the options of fine-tuning apply to, and which options go together.
#pragma once

#include "core/model/layers/model.h"
#include "core/model/settings/run_settings.h"

namespace layerscope {

/// Its linear layers, but for one that gives scores over a vocabulary or classes.
std::vector<const Layer*> innerLinearLayers(const Model& model);

/// Throws Error if a target names no linear layer.
std::vector<const Layer*> adaptedLayers(const Model& model, const Lora& lora);

/// With the adapter and the quantization that the model's own files name, where the settings have none.
RunSettings withOwnOptions(RunSettings settings, const Model& model);

/// Throws Error, with the reason, for options that do not go together or with this model.
void checkOptions(const RunSettings& settings, const Model& model);

} // namespace layerscope
