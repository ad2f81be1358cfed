// Turns the bytes of any dtype into numbers.
#pragma once

#include "core/model/tensors/dtype.h"

#include <span>

namespace layerscope {

/// False for the types that pack several values, or none, into an element.
bool isDecodable(DType dtype);

/// Fills `numbers` from elements that lie `step` bytes apart. A complex element gives its magnitude.
void decodeElements(DType dtype, const char* bytes, std::int64_t step, bool bigEndian, std::span<double> numbers);

} // namespace layerscope
