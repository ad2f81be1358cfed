// A tensor without its values: shape and element type.
#pragma once

#include "core/model/tensors/dtype.h"

#include <cstdint>
#include <string>
#include <vector>

namespace layerscope {

using Shape = std::vector<std::int64_t>;

/// Throws Error for a negative size, or a count too large for any real tensor.
std::int64_t elementCount(const Shape& shape);
/// "1x3x224x224", or "scalar" for no dimensions.
std::string shapeText(const Shape& shape, std::string_view times = "x");

struct TensorSpec {
    Shape shape;
    DType dtype = DType::Float32;

    std::int64_t elements() const { return elementCount(shape); }
    std::int64_t bytes() const { return elements() * elementBytes(dtype); }
    bool operator==(const TensorSpec&) const = default;
};

/// "1×64×56×56, 1×10".
std::string shapesText(const std::vector<TensorSpec>& specs);

} // namespace layerscope
