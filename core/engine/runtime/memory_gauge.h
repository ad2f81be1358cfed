// Reads how much tensor memory is in use on a device.
#pragma once

#include <c10/core/Device.h>

#include <optional>

namespace layerscope {

/// Routes CPU tensors through an allocator that counts their bytes, and that throws c10::OutOfMemoryError rather than
/// take more than the machine has free. Tensors made before the first call are not counted.
void countCpuMemory();

/// Counts the bytes that meta tensors would take.
void countMetaMemory();

/// On the CPU and the meta device, the bytes of live tensors. On an accelerator, its allocator's own statistics.
class MemoryGauge {
public:
    explicit MemoryGauge(c10::Device device) : m_device(device) {}

    void resetPeak() const;
    std::int64_t peakBytes() const;
    std::int64_t currentBytes() const;
    /// What the allocator has taken from the device; unset on the CPU, where there is no such pool.
    std::optional<std::int64_t> peakReservedBytes() const;

private:
    c10::Device m_device;
};

} // namespace layerscope
