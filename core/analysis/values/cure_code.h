// The lines of Python that convert a model but for the layers that it keeps in float32.
#pragma once

#include "core/analysis/values/tolerance.h"

namespace layerscope {

/// They define convert(model), and need only PyTorch. The results of the `wide` layers stay in float32.
std::string cureCode(const Candidate& candidate, const std::vector<std::string>& keep,
                     const std::vector<std::string>& wide);

/// A path comes from a file, and must stay a string.
std::string pythonString(const std::string& text);
/// A statement that assigns them to `name`, with a line for each.
std::string pythonList(std::string_view name, const std::vector<std::string>& items);

} // namespace layerscope
