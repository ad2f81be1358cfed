// Puts pickled values into words, as Python would print them.
#pragma once

#include "core/formats/pickle/pickle.h"
#include "core/model/file_contents.h"

namespace layerscope {

/// "int", "dict", or the full name of an object's class.
std::string typeText(const PickleValue& value);

/// For a number, a string, a NumPy scalar or array, a class, and a short sequence of or call on such values. Unset for
/// what needs a node for each of its parts.
std::optional<std::string> plainText(const PickleValue& value);

/// "64×3×7×7 float32, saved on cuda:0".
std::string tensorText(const StoredTensor& tensor);

} // namespace layerscope
