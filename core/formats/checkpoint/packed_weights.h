// The weights of folders that bitsandbytes, GPTQ, AWQ or fp8 have quantized, and the adapters of PEFT.
#pragma once

#include "core/model/layers/model.h"

namespace layerscope {

/// Sets the quantization that this config.json names, or a file beside it. An unknown one gets a note.
void readQuantization(Model& model, const std::string& config);

/// Gives each packed weight of a quantized model the shape that it stands for, and makes its scales buffers.
void unpackWeights(Model& model, const std::string& config);

/// Sets the model's adapter if these weights are LoRA's, with an adapter_config.json beside them.
void readAdapter(Model& model, const std::string& weightsFile);

/// The base model's name for a layer of an adapter.
std::string_view pathInBase(std::string_view adapterPath);

} // namespace layerscope
