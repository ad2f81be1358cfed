#include "core/platform/marked_processes.h"

#include "core/base/text.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <vector>

namespace layerscope {
namespace {

std::string fileOfProcess(std::int64_t process, const char* name) {
    std::ostringstream text;
    text << std::ifstream("/proc/" + std::to_string(process) + "/" + name).rdbuf();
    return text.str();
}

std::vector<std::int64_t> processesWith(const std::string& variable) {
    std::vector<std::int64_t> found;
    std::error_code ignored;
    for (std::filesystem::directory_iterator each("/proc", ignored), end; each != end; each.increment(ignored)) {
        const auto process = parseInteger(each->path().filename().string());
        if (process && *process != getpid() &&
            contains('\0' + fileOfProcess(*process, "environ"), '\0' + variable + '\0'))
            found.push_back(*process);
    }
    return found;
}

} // namespace

bool anyMapsWithout(const std::string& variable, const std::string& one, const std::string& other) {
    return std::ranges::any_of(processesWith(variable), [&](std::int64_t process) {
        const auto holds = [&] {
            const std::string maps = fileOfProcess(process, "maps");
            return contains(maps, one) && !contains(maps, other);
        };
        const bool atFirst = holds();
        return atFirst && holds(); // the list is read in pieces, and a process may end between two
    });
}

void killProcessesWith(const std::string& variable) {
    // They are stopped first, so that no shell sees its command end and starts the next.
    for (const int signal : {SIGSTOP, SIGKILL}) {
        for (const std::int64_t process : processesWith(variable))
            kill(static_cast<pid_t>(process), signal);
    }
}

} // namespace layerscope
