#include "core/platform/system.h"

#include <dlfcn.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

namespace layerscope {

std::optional<std::string> loadSharedLibrary(const std::string& path) {
    // Libraries made for Python name symbols of the interpreter that their operators never call, hence lazily.
    return dlopen(path.c_str(), RTLD_LAZY | RTLD_GLOBAL) ? std::nullopt : std::optional<std::string>(dlerror());
}

bool standardErrorIsTerminal() {
    return isatty(STDERR_FILENO) != 0;
}

std::optional<std::string> whyNotWritable(const std::string& path) {
    return access(path.c_str(), W_OK) == 0 ? std::nullopt : std::optional<std::string>(std::strerror(errno));
}

} // namespace layerscope
