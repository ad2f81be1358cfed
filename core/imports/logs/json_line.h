// Reads the numbers and strings in one line of JSON Lines.
#pragma once

#include <functional>
#include <string>

namespace layerscope {

using JsonField = std::function<void(std::string_view key, std::string_view value)>;

/// Hands over each plain value of an object as its text, under a dotted key if it is nested; arrays are passed over.
/// Removes the object from the start of `line`. Returns false if it is not whole, possibly after handing some over.
///
/// A JSON library would refuse the NaN and Infinity that Python writes, and take several times as long.
bool readJsonObject(std::string_view& line, const JsonField& field);

} // namespace layerscope
