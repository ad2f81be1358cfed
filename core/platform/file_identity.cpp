#include "core/platform/file_identity.h"

#include <sys/stat.h>

#include <filesystem>

namespace layerscope {

FileIdentity identityOf(const std::string& path) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0)
        return {};
    const auto nanoseconds = [](const timespec& time) { return time.tv_sec * 1'000'000'000 + time.tv_nsec; };
    return {status.st_size, nanoseconds(status.st_mtim), nanoseconds(status.st_ctim)};
}

Source sourceAt(const std::string& path) {
    std::error_code ignored;
    return {std::filesystem::absolute(path, ignored), identityOf(path)};
}

} // namespace layerscope
