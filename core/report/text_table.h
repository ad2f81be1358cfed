// Lines of text in aligned columns, safe to print on a terminal.
#pragma once

#include <string>
#include <vector>

namespace layerscope {

using TextLine = std::vector<std::string>;

std::string aligned(const std::vector<TextLine>& lines, const std::vector<bool>& toTheRight);
/// Aligns the first `names` columns to the left, and the others to the right.
std::string alignedAfterNames(const std::vector<TextLine>& lines, std::size_t names);

/// Text from a file, with the control characters that could drive a terminal replaced.
std::string printable(std::string text);

} // namespace layerscope
