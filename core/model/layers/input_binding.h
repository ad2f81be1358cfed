// Matches the inputs that a user gave to those that a model takes.
#pragma once

#include "core/model/layers/model.h"

namespace layerscope {

/// Gives every input its full name and a dtype, and adds the file's own inputs for any that were left out. The given
/// inputs stay at the front. Throws Error if the model cannot take them, such as another size for a fixed input. With
/// `batch`, the inputs are resized to that many samples.
Inputs bindInputs(const Model& model, Inputs given, std::optional<std::int64_t> batch = std::nullopt);

/// The same inputs, or else the model's own, with this length for each one of tokens but a decoder's. Throws Error if
/// there is none.
Inputs withTokens(const Model& model, const Inputs& given, std::int64_t tokens);

/// The length of the first input of tokens; unset if there is none.
std::optional<std::int64_t> tokensOf(const Inputs& inputs);

/// The first size of the first tensor; 1 if there is none.
std::int64_t batchSizeOf(const Inputs& inputs);
/// Whether an input has a row for each sample, as opposed to being one mask or value for all of them.
bool isBatched(const InputSpec& input, std::int64_t batch);

/// Throws Error unless the model takes every size of chunk that splitting these inputs needs.
void checkMicrobatches(const Model& model, const Inputs& inputs, std::int64_t microbatch);

/// Says why the model takes only one input size, and how to export it with dynamic sizes.
std::string fixedSizeAdvice(const Model& model);

} // namespace layerscope
