// Reads how a model is quantized, from its config.json or from the file that its quantizer has put beside that.
#pragma once

#include "core/model/settings/quantization.h"

#include <string>
#include <vector>

namespace layerscope {

struct Packing {
    Quantization kind = Quantization::None;
    std::int64_t bits = 4;
    bool nestedScales = false;
    QuantizationLayout layout;
    /// The file that names a quantization, even an unknown one; "" if none does.
    std::string file;
};

Packing packingOf(const std::string& config);

} // namespace layerscope
