// Matches the inputs that a user gave to those that a model takes.
#pragma once

#include "core/model/model.h"

namespace layerscope {

/// Gives every input its full name and a dtype, and adds the file's own for those left out. The given inputs keep their
/// places at the front. Throws Error if they cannot be what the model takes, such as another size for a fixed input.
Inputs bindInputs(const Model& model, Inputs given);

/// Says that, and why, the model takes no other size, and how to export it so that it does.
std::string fixedSizeAdvice(const Model& model);

} // namespace layerscope
