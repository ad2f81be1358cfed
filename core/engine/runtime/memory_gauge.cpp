#include "core/engine/runtime/memory_gauge.h"

#include "core/engine/runtime/allocation_journal.h"
#include "core/platform/machine.h"

#include <ATen/DeviceAccelerator.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/alignment.h>
#include <c10/core/impl/alloc_cpu.h>

#include <atomic>

namespace layerscope {
namespace {

constexpr auto allPools = static_cast<std::size_t>(c10::CachingAllocator::StatType::AGGREGATE);

struct Tally {
    std::atomic<std::int64_t> live;
    std::atomic<std::int64_t> peak;

    void add(std::int64_t bytes) {
        const std::int64_t now = live += bytes;
        for (auto highest = peak.load(); now > highest && !peak.compare_exchange_weak(highest, now);) {
        }
    }
};

Tally cpuBytes;
Tally metaBytes;

/// Null for a device with statistics of its own.
Tally* tallyOf(c10::Device device) {
    return device.is_cpu() ? &cpuBytes : device.is_meta() ? &metaBytes : nullptr;
}

/// Allocates no real memory, but records each allocation and free.
class MetaAllocator : public c10::Allocator {
public:
    c10::DataPtr allocate(std::size_t size) override {
        if (size == 0)
            return {nullptr, c10::kMeta};
        auto* bytes = new std::int64_t(static_cast<std::int64_t>(size));
        metaBytes.add(*bytes);
        AllocationJournal::instance().allocated(true, bytes, *bytes);
        return {nullptr, bytes, release, c10::kMeta};
    }

    void copy_data(void* /*destination*/, const void* /*source*/, std::size_t /*count*/) const override {}

private:
    static void release(void* context) {
        const std::unique_ptr<std::int64_t> bytes(static_cast<std::int64_t*>(context));
        metaBytes.live -= *bytes;
        AllocationJournal::instance().freed(context);
    }
};

/// Keeps each block's size in a header before it. A separate context object would be simpler, but oneDNN's scratch
/// space comes through raw_allocate(), which needs the context to be the data pointer.
class CountingAllocator : public c10::Allocator {
public:
    c10::DataPtr allocate(std::size_t size) override {
        if (size == 0)
            return {nullptr, nullptr, release, c10::kCPU};
        const auto bytes = static_cast<std::int64_t>(size);
        constexpr std::int64_t mebibyte = 1 << 20;
        TORCH_CHECK_WITH(OutOfMemoryError, bytes > 0 && bytes <= m_limit - cpuBytes.live, "Tried to allocate ",
                         size / mebibyte, " MiB with ", cpuBytes.live / mebibyte, " MiB in use; ", m_limit / mebibyte,
                         " MiB were free at the start.");
        auto* block = static_cast<std::byte*>(c10::alloc_cpu(size + headerBytes));
        std::memcpy(block, &bytes, sizeof bytes);
        cpuBytes.add(bytes);
        AllocationJournal::instance().allocated(false, block, bytes);
        return {block + headerBytes, block + headerBytes, release, c10::kCPU};
    }

    c10::DeleterFnPtr raw_deleter() const override { return release; }

    void copy_data(void* destination, const void* source, std::size_t count) const override {
        default_copy_data(destination, source, count);
    }

private:
    static constexpr std::size_t headerBytes = c10::gAlignment;

    static void release(void* data) {
        if (!data)
            return;
        auto* block = static_cast<std::byte*>(data) - headerBytes;
        std::int64_t bytes = 0;
        std::memcpy(&bytes, block, sizeof bytes);
        cpuBytes.live -= bytes;
        AllocationJournal::instance().freed(block);
        c10::free_cpu(block);
    }

    const std::int64_t m_limit = availableMemoryBytes();
};

} // namespace

void countCpuMemory() {
    static auto* const allocator = new CountingAllocator; // outlives every tensor
    c10::SetCPUAllocator(allocator, /*priority=*/1);
}

void countMetaMemory() {
    c10::SetAllocator(c10::kMeta, new MetaAllocator, /*priority=*/1); // it outlives every tensor
}

void MemoryGauge::resetPeak() const {
    if (Tally* tally = tallyOf(m_device))
        tally->peak = tally->live.load();
    else
        at::accelerator::resetPeakStats(m_device.index());
}

std::int64_t MemoryGauge::peakBytes() const {
    if (const Tally* tally = tallyOf(m_device))
        return tally->peak;
    return at::accelerator::getDeviceStats(m_device.index()).allocated_bytes[allPools].peak;
}

std::int64_t MemoryGauge::currentBytes() const {
    if (const Tally* tally = tallyOf(m_device))
        return tally->live;
    return at::accelerator::getDeviceStats(m_device.index()).allocated_bytes[allPools].current;
}

std::optional<std::int64_t> MemoryGauge::peakReservedBytes() const {
    if (tallyOf(m_device))
        return std::nullopt;
    return at::accelerator::getDeviceStats(m_device.index()).reserved_bytes[allPools].peak;
}

} // namespace layerscope
