// The devices that an engine can, or cannot, run on.
#pragma once

#include "core/base/names.h"

#include <cstdint>
#include <optional>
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

    /// When it was listed, or when a run started on it.
    std::optional<std::int64_t> freeBytes;
    /// Of an NVIDIA card: 8.9 for an RTX 4090. Else 0.
    double computeCapability = 0;
    /// As ssh knows it; "" for this machine.
    std::string host;
    /// The Python that reaches it; "" if the worker does. It is never stored with a run.
    std::string python;

    bool available() const { return unavailableBecause.empty(); }
};

/// What a PyTorch for CUDA was built for.
struct CudaBuild {
    /// "13.0".
    std::string version;
    /// "sm_75" for machine code, and "compute_120" for code that later cards compile.
    std::vector<std::string> architectures;
};

struct DeviceList {
    std::vector<Device> devices;
    std::string libTorchVersion;
    int defaultThreads = 1;
    std::optional<CudaBuild> cuda;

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
