// The text in a pickle: the escapes of protocol 0, and the names of Python 2.
#pragma once

#include <string>
#include <string_view>

namespace layerscope {

/// UTF-8 from Python's raw-unicode-escape, or from the repr of a Python 2 string without its quotes.
std::string unescaped(std::string_view text, bool isRepr);

/// "module.name" as Python 3 knows it. Protocols below 3 write Python 2's names even today.
std::string modernName(std::string_view module, std::string_view name);

/// Bytes that protocol 2 has written as Latin-1 characters in UTF-8.
std::string latin1Bytes(std::string_view text);

} // namespace layerscope
