// Makes the tensors and values that a model is run on.
#pragma once

#include "core/engine/placement.h"

#include <ATen/core/ivalue.h>

namespace layerscope {

/// One leaf of the inputs: a tensor or a plain value.
struct Input {
    InputSpec spec;
    c10::IValue value;
};

/// What synthetic integer tensors are filled with. Ones suit token ids, masks and lengths; zeros index any table.
enum class IntegerFill { Ones, Zeros };

/// Binds `given` to the model's signature. Values come from a `file:` input, else from an exported program's example
/// of the same size, else from a seeded normal distribution.
std::vector<Input> makeInputs(const Model& model, const Inputs& given, const Placement& placement, IntegerFill fill);

Inputs specsOf(const std::vector<Input>& inputs);

} // namespace layerscope
