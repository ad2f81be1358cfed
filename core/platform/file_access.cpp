#include "core/platform/file_access.h"

#include <cerrno>

namespace layerscope {

std::error_code lastFileError() {
    return {errno, std::generic_category()};
}

bool namesOwnStream(const std::string& path) {
    return path.starts_with("/dev/std") || path.starts_with("/dev/fd/");
}

} // namespace layerscope
