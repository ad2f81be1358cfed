// Text that another program has written for a terminal.
#pragma once

#include <string>
#include <string_view>

namespace layerscope {

/// Without the escape sequences of ECMA-48: colours, moves of the cursor, links and titles. A link keeps its words.
std::string withoutEscapes(std::string_view text);

} // namespace layerscope
