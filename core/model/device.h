// The devices that the worker's LibTorch can, or cannot, run on.
#pragma once

#include "core/base/names.h"

#include <cstdint>
#include <string>
#include <vector>

namespace layerscope {

/// A plug-in device comes from a loaded library and is never presented as a GPU.
/// Meta computes nothing: it is where a dry run happens.
enum class DeviceKind { Cpu, Gpu, PlugIn, Meta };

constexpr auto namesOf(DeviceKind /*kind*/) {
    return std::to_array<EnumName>({{"cpu", "CPU"}, {"gpu", "GPU"}, {"plug-in", "Plug-in"}, {"meta"}});
}

struct Device {
    /// As PyTorch writes it: "cpu", "cuda:0".
    std::string id;
    std::string name;
    DeviceKind kind = DeviceKind::Cpu;
    /// 0 where unknown.
    std::int64_t memoryBytes = 0;
    /// "" if the device can be used; else a few words, such as "CPU-only build".
    std::string unavailableBecause;
    /// What to do about that.
    std::string advice;

    bool available() const { return unavailableBecause.empty(); }
};

struct DeviceList {
    std::vector<Device> devices;
    std::string libTorchVersion;
    int defaultThreads = 1;

    /// The first usable device that is not the CPU; null if there is none.
    const Device* accelerator() const {
        for (const Device& device : devices) {
            if (device.kind != DeviceKind::Cpu && device.available())
                return &device;
        }
        return nullptr;
    }
};

} // namespace layerscope
