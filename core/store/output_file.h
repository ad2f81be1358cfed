// Writes a file so that it is either whole or as it was.
#pragma once

#include <string>
#include <string_view>

namespace layerscope {

/// Writes beside `path` and renames. Follows a symbolic link and keeps an existing file's permissions. Throws Error,
/// naming the file and the cause.
void writeAtomically(const std::string& path, std::string_view bytes);

/// Throws the Error that writing would, where it can be told beforehand, or if `path` is the file `source`.
void checkWritable(const std::string& path, const std::string& source);

} // namespace layerscope
