// What Linux and the NVIDIA driver say about this machine.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace layerscope {

std::string processorName();
/// Physical memory, or a container's limit if that is lower.
std::int64_t totalMemoryBytes();
/// What this process could take now without swapping or being killed.
std::int64_t availableMemoryBytes();

/// Measures how busy other programs keep the processors that this process may use.
class LoadMeter {
public:
    /// It may be started and stopped several times, and adds those periods up.
    void start();
    void stop();
    /// From 0 to 1. Unset if the periods were too short for Linux's clock, which ticks every 10 ms.
    std::optional<double> othersShare() const;

private:
    void add(double sign);

    double m_allSeconds = 0;
    double m_othersSeconds = 0;
};

struct NvidiaCard {
    std::string name;
    std::int64_t memoryBytes = 0;
    /// 8.9 for an RTX 4090.
    double computeCapability = 0;
};

bool hasNvidiaDriver();

/// The latest CUDA that the driver runs: 12020 for 12.2. It is 0 without a driver.
int nvidiaDriverCudaVersion();
/// LibTorch's device-neutral API has no card names, so this asks the driver. It creates no CUDA context.
std::optional<NvidiaCard> nvidiaCard(int index);

} // namespace layerscope
