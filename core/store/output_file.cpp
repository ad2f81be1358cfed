#include "core/store/output_file.h"

#include "core/base/error.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <random>

namespace layerscope {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void reject(const std::string& path, int code) {
    throw Error("Cannot write " + path + ": " + std::strerror(code) + ".");
}

/// Returns 0, or the errno of the first step that failed.
int writeAndClose(int file, std::string_view bytes, bool flush) {
    int code = 0;
    while (!bytes.empty() && code == 0) {
        const auto written = write(file, bytes.data(), bytes.size());
        if (written >= 0)
            bytes.remove_prefix(written);
        else if (errno != EINTR)
            code = errno;
    }
    if (code == 0 && flush && fsync(file) != 0)
        code = errno;
    return close(file) != 0 && code == 0 ? errno : code;
}

} // namespace

void writeAtomically(const std::string& path, std::string_view bytes) {
    struct stat existing {};
    const bool exists = stat(path.c_str(), &existing) == 0;
    // Renaming over /dev/stdout or a pipe would replace it.
    const bool direct = exists && !S_ISREG(existing.st_mode);
    if (exists && access(path.c_str(), W_OK) != 0)
        reject(path, errno);
    std::error_code ignored;
    const fs::path target = exists && !direct ? fs::canonical(path, ignored) : fs::path(path);
    const fs::path written =
        direct ? target : target.parent_path() / (".layerscope-" + std::to_string(std::random_device()()) + ".tmp");

    const int file = open(written.c_str(), O_WRONLY | O_CLOEXEC | (direct ? 0 : O_CREAT | O_EXCL), 0666);
    if (file < 0)
        reject(path, errno);
    if (exists && !direct)
        fchmod(file, existing.st_mode & 07777);
    int code = writeAndClose(file, bytes, !direct);
    if (code == 0 && !direct && rename(written.c_str(), target.c_str()) != 0)
        code = errno;
    if (code == 0)
        return;
    if (!direct)
        unlink(written.c_str());
    reject(path, code);
}

void checkWritable(const std::string& path, const std::string& source) {
    std::error_code ignored;
    if (fs::equivalent(path, source, ignored))
        throw Error("Cannot write " + path + ": it is the file being read. Choose another name.");
    if (fs::is_directory(path, ignored))
        reject(path, EISDIR);
    const fs::path checked = fs::exists(path, ignored) ? fs::path(path) : fs::absolute(path, ignored).parent_path();
    if (access(checked.c_str(), W_OK) != 0)
        reject(path, errno);
}

} // namespace layerscope
