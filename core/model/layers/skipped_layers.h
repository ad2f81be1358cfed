// The layers that a quantized model's settings leave at full size.
#pragma once

#include "core/model/settings/quantization.h"

#include <functional>
#include <string>
#include <vector>

namespace layerscope {

class SkippedLayers {
public:
    explicit SkippedLayers(const QuantizationLayout& layout);

    /// Whether the weight of that dotted name is in one of them.
    bool has(const std::string& weightName) const;

private:
    /// Each is asked about a layer's path.
    std::vector<std::function<bool(const std::string&)>> m_expressions;
    /// Each is the texts between the stars of a pattern.
    std::vector<std::vector<std::string>> m_patterns;
};

} // namespace layerscope
