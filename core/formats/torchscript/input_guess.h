// Guesses the inputs of a TorchScript model that does not record them.
#pragma once

#include "core/formats/torchscript/script_code.h"
#include "core/model/layers/model.h"

namespace layerscope {

/// Inputs for the required arguments of `root`'s forward method, sized from the first layer of `tree`.
/// The likeliest comes first, and there is always one.
std::vector<Inputs> guessInputs(const LayerTree& tree, const ScriptClass& root, ScriptCode& code);

/// Notes which argument of `root`'s forward method takes labels or targets, if any does.
void findTarget(const ScriptClass& root, Signature& signature);

/// Tensors that the first layer could take, the likeliest first.
std::vector<InputSpec> guessFirstInput(const LayerTree& tree);

} // namespace layerscope
