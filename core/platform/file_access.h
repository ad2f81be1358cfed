// What the system knows about a file that the standard library does not tell.
#pragma once

#include <string>
#include <system_error>

namespace layerscope {

/// Why a stream or a C library has just failed to open a file.
std::error_code lastFileError();

/// Whether the path stands for one of this process's open files, as /dev/stdout does.
bool namesOwnStream(const std::string& path);

} // namespace layerscope
