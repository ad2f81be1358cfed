// Text from a file, made safe for HTML and SVG.
#pragma once

#include <string>
#include <string_view>

namespace layerscope {

/// For an element's content or a quoted attribute. Control characters, which XML forbids, become "?".
std::string markupText(std::string_view text);

} // namespace layerscope
