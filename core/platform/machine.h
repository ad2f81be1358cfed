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

struct NvidiaCard {
    std::string name;
    std::int64_t memoryBytes = 0;
};

bool hasNvidiaDriver();
/// LibTorch's device-neutral API has no card names, so this asks the driver. It creates no CUDA context.
std::optional<NvidiaCard> nvidiaCard(int index);

} // namespace layerscope
