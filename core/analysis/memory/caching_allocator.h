// A model of CUDA's caching allocator at its default settings. docs/forecast.md gives its rules.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>

namespace layerscope {

class CachingAllocator {
public:
    using Address = std::int64_t;
    /// Stands for cudaMalloc: the address of a new segment of this size, or unset if the card is full.
    using Driver = std::function<std::optional<Address>(std::int64_t bytes)>;

    explicit CachingAllocator(Driver driver) : m_driver(std::move(driver)) {}

    /// Unset if it is out of memory, even after giving its empty segments back.
    std::optional<Address> allocate(std::int64_t bytes);
    void free(Address address);
    void releaseEmptySegments();

    // To start from the state of a real allocator, and to follow it.
    void addSegment(Address address, std::int64_t bytes);
    /// Marks exactly these bytes of a free block as allocated.
    void occupy(Address address, std::int64_t bytes);
    void releaseSegment(Address address);

    std::int64_t reservedBytes() const { return m_reserved; }
    std::int64_t peakAllocatedBytes() const { return m_peakAllocated; }
    std::int64_t peakReservedBytes() const { return m_peakReserved; }

private:
    struct Block {
        std::int64_t bytes = 0;
        Address segment = 0;
        bool small = false;
        bool used = false;
    };

    void addFreeBlock(Address address, Block block);
    /// Removes the free block from the list of blocks and from its pool.
    Block takeFreeBlock(Address address);

    Driver m_driver;
    std::map<Address, Block> m_blocks;
    std::map<Address, std::int64_t> m_segments;
    /// The free blocks by size and address: the large pool, and the small.
    std::array<std::set<std::pair<std::int64_t, Address>>, 2> m_pools;
    std::int64_t m_allocated = 0;
    std::int64_t m_reserved = 0;
    std::int64_t m_peakAllocated = 0;
    std::int64_t m_peakReserved = 0;
};

} // namespace layerscope
