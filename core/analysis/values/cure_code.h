// The lines of Python that convert a model but for the layers that it keeps in float32.
#pragma once

#include "core/analysis/values/tolerance.h"

namespace layerscope {

struct KeptLayers {
    std::vector<std::string> needed;
    /// This input does not need them kept, but another may.
    std::vector<std::string> nearLimit;
    /// Those of both lists whose results stay in float32.
    std::vector<std::string> wide;
};

/// They define convert(model), and need only PyTorch.
std::string cureCode(const Candidate& candidate, const KeptLayers& kept);

/// A path comes from a file, and must stay a string.
std::string pythonString(const std::string& text);
/// A statement that assigns them to `name`, with a line for each.
std::string pythonList(std::string_view name, const std::vector<std::string>& items);

} // namespace layerscope
