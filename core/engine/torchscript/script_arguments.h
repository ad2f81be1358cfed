// Builds the nested arguments of a TorchScript method from inputs with dotted names.
#pragma once

#include "core/engine/program/inputs.h"

namespace layerscope {

/// One value for each of the schema's arguments after `self`. Throws Error, naming the input, where a type differs.
std::vector<c10::IValue> scriptArguments(const c10::FunctionSchema& schema, const std::vector<Input>& inputs);

} // namespace layerscope
