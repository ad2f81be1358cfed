// Writes a file so that it is either whole or as it was.
#pragma once

#include <string>
#include <string_view>

namespace layerscope {

/// Follows a symbolic link and keeps an existing file's permissions. Throws Error, naming the file and the cause.
void writeAtomically(const std::string& path, std::string_view bytes);

/// Whether the whole path is UTF-8. Neither Qt nor JSON can hold another.
bool hasUtf8Name(const std::string& path);

/// Throws the Error that writing would, where that can be told beforehand.
void checkWritable(const std::string& path);

} // namespace layerscope
