#include "core/model/settings/quantization.h"

#include <algorithm>

namespace layerscope {

int bitsOf(Quantization kind) {
    return kind == Quantization::Nf4 || kind == Quantization::Int4 ? 4 : 8;
}

std::int64_t quantizedBytes(const TensorSpec& weight, Quantization kind, bool nestedScales) {
    const std::int64_t count = weight.elements();
    switch (kind) {
    case Quantization::Nf4: // a float for each 64; or if nested a byte, and a float for each 256 of those
        return (count + 1) / 2 + (nestedScales ? count / 64 + count / (64 * 256) * 4 : count / 64 * 4);
    case Quantization::Int4: // a 16-bit scale and a 4-bit zero for each 128
        return (count + 1) / 2 + count * 5 / 256;
    default: // a float for each row
        return count + 4 * (count / std::max<std::int64_t>(1, weight.shape.back()));
    }
}

} // namespace layerscope
