#include "core/model/devices/cuda_support.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace layerscope {
namespace {

constexpr std::string_view olderBuild = "Its build for CUDA 12.6 serves drivers from 525 on, and cards from 5.0 to 9.0";

std::string cudaVersionText(long version) {
    return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

/// 75 for "sm_75", and 90 for "sm_90a".
std::int64_t capabilityOf(std::string_view architecture) {
    architecture.remove_prefix(std::min(architecture.find('_') + 1, architecture.size()));
    return parseInteger(architecture.substr(0, architecture.find_first_not_of("0123456789"))).value_or(0);
}

/// Machine code runs on later cards of its own generation, and intermediate code on all later cards.
bool runsOn(const std::string& architecture, std::int64_t card) {
    const std::int64_t built = capabilityOf(architecture);
    return built <= card && (architecture.starts_with("compute_") || built / 10 == card / 10);
}

} // namespace

CudaBuild cudaBuildOf(std::string_view configuration, long version) {
    CudaBuild build{cudaVersionText(version)};
    constexpr std::string_view key = "code=";
    for (auto found = configuration.find(key); found != std::string_view::npos; found = configuration.find(key)) {
        configuration.remove_prefix(found + key.size());
        build.architectures.emplace_back(configuration.substr(0, configuration.find_first_of(";, \n")));
    }
    return build;
}

std::optional<Device> tooOldDriver(const CudaBuild& build, int driverVersion) {
    // A driver runs every build of its own major version.
    if (driverVersion <= 0 || driverVersion / 1000 >= parseInteger(firstName(build.version)).value_or(0))
        return std::nullopt;
    return Device{.id = "cuda:0",
                  .name = "GPU",
                  .kind = DeviceKind::Gpu,
                  .unavailableBecause = "driver too old",
                  .advice =
                      fmt::format("This PyTorch is built for CUDA {}, and the NVIDIA driver runs at most CUDA {}. "
                                  "Update the driver, or use another PyTorch. {}.",
                                  build.version, cudaVersionText(driverVersion), olderBuild)};
}

void markCardsWithoutKernels(DeviceList& list) {
    const CudaBuild build = list.cuda.value_or(CudaBuild());
    for (Device& device : list.devices) {
        const std::int64_t card = std::llround(device.computeCapability * 10);
        const auto runs = [card](const std::string& architecture) { return runsOn(architecture, card); };
        if (card == 0 || build.architectures.empty() ||
            std::any_of(build.architectures.begin(), build.architectures.end(), runs))
            continue;
        device.unavailableBecause = "no kernels for " + device.name;
        device.advice = fmt::format("{} has compute capability {:.1f}, and this PyTorch for CUDA {} has kernels only "
                                    "for {}. Use another PyTorch. {}.",
                                    device.name, device.computeCapability, build.version,
                                    join(build.architectures, ", "), olderBuild);
    }
}

} // namespace layerscope
