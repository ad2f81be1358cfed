// Finds the models among a checkpoint's values, and tells them from optimizer state and stray tensors.
#pragma once

#include "core/model/layers/file_contents.h"

namespace layerscope {

struct FoundPart {
    /// Index in FileContents::values.
    int value = 0;
    /// The dicts and lists whose tensors are its weights; empty for a module.
    std::vector<int> groups;
};

/// For each value, whether it is optimizer state.
std::vector<bool> optimizerValues(const FileContents& contents);

/// Returns at most 32, the main one first: a usual key such as "state_dict" ranks before other keys, a model before its
/// averaged (EMA) weights, and otherwise the larger model first.
std::vector<FoundPart> findParts(const FileContents& contents, const std::vector<bool>& ofOptimizer);

/// Whether it holds the weights of a quantized layer, without names.
bool isPacked(const FileValue& value);

} // namespace layerscope
