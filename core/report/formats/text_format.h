// A report as aligned text that is safe to print on a terminal.
#pragma once

#include <string>
#include <string_view>

namespace layerscope {

/// Text from a file, with the control characters that could drive a terminal replaced.
std::string printable(std::string text);

/// By four spaces, which also makes it a block of code in Markdown.
std::string indentedCode(const std::string& code);

} // namespace layerscope
