// The Python arithmetic on sizes that an exported graph with dynamic shapes does between its operators.
#pragma once

#include <ATen/core/ivalue.h>

namespace layerscope {

using SymbolicFunction = std::function<c10::IValue(const std::vector<c10::IValue>&)>;

/// For targets such as "_operator.mul" and "torch.sym_max". Empty for any other.
SymbolicFunction symbolicFunction(const std::string& target);

} // namespace layerscope
