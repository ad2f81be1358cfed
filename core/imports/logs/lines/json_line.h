// Reads the numbers and strings in one line of JSON Lines.
#pragma once

#include <functional>
#include <string>

namespace layerscope {

using JsonField = std::function<void(std::string_view key, std::string_view value)>;

/// Calls `field` with the text of each plain value of an object, under a dotted key if nested; arrays are skipped.
/// Removes the object from the start of `line`. Returns false if the object is incomplete, possibly after some calls of
/// `field`.
///
/// A JSON library would refuse the NaN and Infinity that Python writes, and take several times as long.
bool readJsonObject(std::string_view& line, const JsonField& field);

} // namespace layerscope
