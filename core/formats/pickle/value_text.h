// Puts pickled values into words, as Python would print them.
#pragma once

#include "core/formats/pickle/pickle.h"
#include "core/model/layers/file_contents.h"

namespace layerscope {

/// "int", "dict", or the full name of an object's class.
std::string typeText(const PickleValue& value);

/// The text of a number, a string, a NumPy scalar or array, a class, or a short sequence or call made of such values.
/// Unset for a value that needs a tree node for each of its parts.
std::optional<std::string> plainText(const PickleValue& value);

/// "64×3×7×7 float32, saved on cuda:0".
std::string tensorText(const StoredTensor& tensor);

} // namespace layerscope
