#include "core/model/tensors/tensor_spec.h"

#include "core/base/error.h"
#include "core/base/text.h"

namespace layerscope {

std::int64_t elementCount(const Shape& shape) {
    // Leaves room to multiply by an element size and to add up many tensors without overflow.
    constexpr std::int64_t limit = std::int64_t{1} << 48;
    std::int64_t count = 1;
    for (const auto size : shape) {
        if (size < 0 || __builtin_mul_overflow(count, size, &count) || count > limit)
            throw Error("No tensor can have the shape " + shapeText(shape) + ". The limit is 2.8e14 (2^48) elements.");
    }
    return count;
}

std::string shapeText(const Shape& shape, std::string_view times) {
    std::string text;
    for (const auto size : shape) {
        if (!text.empty())
            text += times;
        text += std::to_string(size);
    }
    return shape.empty() ? "scalar" : text;
}

std::string shapesText(const std::vector<TensorSpec>& specs) {
    std::vector<std::string> parts;
    parts.reserve(specs.size());
    for (const auto& spec : specs)
        parts.push_back(shapeText(spec.shape, "\u00d7"));
    return join(parts, ", ");
}

} // namespace layerscope
