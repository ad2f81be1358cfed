#include "core/platform/machine.h"

#include "core/base/text.h"

#include <dlfcn.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <limits>

namespace layerscope {
namespace {

constexpr std::int64_t unlimited = std::numeric_limits<std::int64_t>::max();

/// The value of the first "key : value" line in a file under /proc.
std::string procValue(const char* path, std::string_view key) {
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) {
        if (const auto colon = line.find(':'); colon != std::string::npos && trimmed(line.substr(0, colon)) == key)
            return std::string(trimmed(std::string_view(line).substr(colon + 1)));
    }
    return {};
}

std::int64_t memoryInfo(std::string_view key) {
    const std::string value = procValue("/proc/meminfo", key);
    const auto kibibytes = parseInteger(split(value, ' ')[0]);
    return kibibytes ? *kibibytes * 1024 : unlimited;
}

/// The lowest limit of this process's control group and those above it: a container's, or a Slurm job's.
std::int64_t containerLimit() {
    std::int64_t lowest = unlimited;
    std::ifstream groups("/proc/self/cgroup");
    for (std::string line; std::getline(groups, line);) {
        const auto fields = split(line, ':'); // number, controllers, path
        if (fields.size() != 3 || !(fields[1].empty() || fields[1] == "memory"))
            continue;
        for (std::filesystem::path group(fields[2]);; group = group.parent_path()) {
            std::ifstream file(fields[1].empty() ? "/sys/fs/cgroup" + group.string() + "/memory.max"
                                                 : "/sys/fs/cgroup/memory" + group.string() + "/memory.limit_in_bytes");
            if (std::int64_t limit = 0; file >> limit)
                lowest = std::min(lowest, limit);
            if (!group.has_relative_path())
                break;
        }
    }
    return lowest;
}

/// What `ulimit -v` and `ulimit -d` allow.
std::int64_t processLimit() {
    rlim_t lowest = unlimited;
    for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
        if (rlimit limit{}; getrlimit(resource, &limit) == 0)
            lowest = std::min(lowest, limit.rlim_cur);
    }
    return static_cast<std::int64_t>(lowest);
}

void* driverLibrary() {
    static void* const library = dlopen("libcuda.so.1", RTLD_LAZY);
    return library;
}

/// Every function of the driver returns 0 for success.
template <typename... Arguments>
bool callDriver(const char* name, Arguments... arguments) {
    const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(driverLibrary(), name));
    return function && function(arguments...) == 0;
}

} // namespace

std::string processorName() {
    const std::string name = procValue("/proc/cpuinfo", "model name");
    return name.empty() ? "CPU" : name;
}

std::int64_t totalMemoryBytes() {
    const std::int64_t bytes = std::min(memoryInfo("MemTotal"), containerLimit());
    return bytes == unlimited ? 0 : bytes;
}

std::int64_t availableMemoryBytes() {
    return std::min({memoryInfo("MemAvailable"), containerLimit(), processLimit()});
}

void LoadMeter::start() {
    add(-1);
}

void LoadMeter::stop() {
    add(1);
}

void LoadMeter::add(double sign) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    const double secondsInTick = sign / static_cast<double>(sysconf(_SC_CLK_TCK));
    std::ifstream file("/proc/stat");
    for (std::string line; std::getline(file, line) && line.starts_with("cpu");) {
        const auto fields = split(line, ' '); // cpuN user nice system idle iowait irq softirq steal
        const auto processor = parseInteger(fields[0].substr(3));
        if (!processor || fields.size() < 9 || !CPU_ISSET(*processor, &allowed))
            continue;
        for (std::size_t field = 1; field < 9; ++field) {
            const double seconds = static_cast<double>(parseInteger(fields[field]).value_or(0)) * secondsInTick;
            m_allSeconds += seconds;
            m_othersSeconds += field == 4 || field == 5 ? 0 : seconds;
        }
    }
    m_othersSeconds -= sign * static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
}

std::optional<double> LoadMeter::othersShare() const {
    cpu_set_t allowed;
    constexpr double leastSeconds = 0.25;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0 || m_allSeconds < leastSeconds * CPU_COUNT(&allowed))
        return std::nullopt;
    return std::clamp(m_othersSeconds / m_allSeconds, 0.0, 1.0);
}

bool hasNvidiaDriver() {
    return driverLibrary() != nullptr;
}

int nvidiaDriverCudaVersion() {
    int version = 0;
    return hasNvidiaDriver() && callDriver("cuDriverGetVersion", &version) ? version : 0;
}

std::optional<NvidiaCard> nvidiaCard(int index) {
    // The numbers of CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR and _MINOR.
    constexpr int majorAttribute = 75;
    constexpr int minorAttribute = 76;
    int major = 0;
    int minor = 0;
    int card = 0;
    std::array<char, 256> name{};
    std::size_t bytes = 0;
    if (!hasNvidiaDriver() || !callDriver("cuInit", 0U) || !callDriver("cuDeviceGet", &card, index) ||
        !callDriver("cuDeviceGetName", name.data(), static_cast<int>(name.size() - 1), card) ||
        !callDriver("cuDeviceTotalMem_v2", &bytes, card))
        return std::nullopt;
    callDriver("cuDeviceGetAttribute", &major, majorAttribute, card);
    callDriver("cuDeviceGetAttribute", &minor, minorAttribute, card);
    return NvidiaCard{name.data(), static_cast<std::int64_t>(bytes), major + minor / 10.0};
}

} // namespace layerscope
