#include "core/model/settings/quantization.h"

#include <algorithm>

namespace layerscope {

int bitsOf(Quantization kind) {
    return kind == Quantization::None || kind == Quantization::Int8 || kind == Quantization::Fp8 ? 8 : 4;
}

std::int64_t quantizedBytes(const TensorSpec& weight, Quantization kind, bool nestedScales,
                            std::optional<std::int64_t> groupSize) {
    const std::int64_t count = weight.elements();
    const auto groups = [&](std::int64_t usualSize) {
        const std::int64_t size = groupSize.value_or(std::max<std::int64_t>(1, usualSize));
        return size > 0 ? count / size : 1;
    };
    switch (kind) {
    case Quantization::Nf4: // a float for each 64; or if nested a byte, and a float for each 256 of those
        return (count + 1) / 2 + (nestedScales ? count / 64 + count / (64 * 256) * 4 : count / 64 * 4);
    case Quantization::Int4: // a 16-bit scale and a 4-bit zero for each group
        return (count + 1) / 2 + groups(128) * 5 / 2;
    case Quantization::Mxfp4: // a scale of one byte for each group
        return (count + 1) / 2 + groups(32);
    case Quantization::Nvfp4:
        return (count + 1) / 2 + groups(16);
    default: // a float for each group, which is usually a row
        return count + 4 * groups(weight.shape.back());
    }
}

} // namespace layerscope
