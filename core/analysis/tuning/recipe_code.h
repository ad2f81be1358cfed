// Writes a recipe as Python that needs only PyTorch. Each trial runs these very lines.
#pragma once

#include "core/model/layers/model.h"
#include "core/model/tuning.h"

namespace layerscope {

struct CodeSubject {
    /// Of the model's file. Any but the two with a graph is an nn.Module.
    FileKind kind = FileKind::StateDict;
    /// "cpu" or "cuda".
    std::string deviceType;
    /// What an nn.Module calls its layers, where that is not their path.
    std::map<std::string, std::string> liveNames;
    /// For 16-bit weights of an nn.Module with layers to keep: the lines of that cure.
    std::string conversion;
};

/// It defines optimize(model).
std::string recipeCode(const Recipe& recipe, const CodeSubject& subject);

/// Whether such code can leave some layers in float32.
bool canKeepLayers(Speeding change, FileKind kind);

} // namespace layerscope
