#include "core/analysis/memory/caching_allocator.h"

#include <algorithm>

namespace layerscope {

namespace {

constexpr std::int64_t grain = 512;
constexpr std::int64_t mebibyte = 1 << 20;
constexpr std::int64_t smallSegment = 2 * mebibyte;

std::int64_t roundedUp(std::int64_t bytes, std::int64_t unit) {
    return (bytes + unit - 1) / unit * unit;
}

std::int64_t segmentFor(std::int64_t bytes) {
    return bytes <= mebibyte ? smallSegment : bytes < 10 * mebibyte ? 20 * mebibyte : roundedUp(bytes, 2 * mebibyte);
}

} // namespace

void CachingAllocator::addFreeBlock(Address address, Block block) {
    block.used = false;
    m_blocks[address] = block;
    m_pools.at(block.small ? 1 : 0).emplace(block.bytes, address);
}

CachingAllocator::Block CachingAllocator::takeFreeBlock(Address address) {
    const Block block = m_blocks.extract(address).mapped();
    m_pools.at(block.small ? 1 : 0).erase({block.bytes, address});
    return block;
}

void CachingAllocator::addSegment(Address address, std::int64_t bytes) {
    m_segments[address] = bytes;
    addFreeBlock(address, {bytes, address, bytes == smallSegment});
    m_peakReserved = std::max(m_peakReserved, m_reserved += bytes);
}

void CachingAllocator::occupy(Address address, std::int64_t bytes) {
    const Address start = std::prev(m_blocks.upper_bound(address))->first;
    const Block whole = takeFreeBlock(start);
    if (address > start)
        addFreeBlock(start, {address - start, whole.segment, whole.small});
    if (const std::int64_t rest = start + whole.bytes - address - bytes; rest > 0)
        addFreeBlock(address + bytes, {rest, whole.segment, whole.small});
    m_blocks[address] = {bytes, whole.segment, whole.small, true};
    m_peakAllocated = std::max(m_peakAllocated, m_allocated += bytes);
}

std::optional<CachingAllocator::Address> CachingAllocator::allocate(std::int64_t bytes) {
    bytes = roundedUp(std::max<std::int64_t>(bytes, 1), grain);
    const bool small = bytes <= mebibyte;
    const auto& pool = m_pools.at(small ? 1 : 0);
    if (pool.lower_bound({bytes, 0}) == pool.end()) {
        auto segment = m_driver(segmentFor(bytes));
        if (!segment) {
            releaseEmptySegments();
            segment = m_driver(segmentFor(bytes));
        }
        if (!segment)
            return std::nullopt;
        addSegment(*segment, segmentFor(bytes));
    }
    const auto [size, address] = *pool.lower_bound({bytes, 0});
    const bool splits = small ? size - bytes >= grain : size - bytes > mebibyte;
    occupy(address, splits ? bytes : size);
    return address;
}

void CachingAllocator::free(Address address) {
    Block block = m_blocks.at(address);
    m_blocks.erase(address);
    m_allocated -= block.bytes;
    const auto joins = [&](auto neighbour) {
        return neighbour != m_blocks.end() && !neighbour->second.used && neighbour->second.segment == block.segment;
    };
    if (const auto next = m_blocks.upper_bound(address); joins(next))
        block.bytes += takeFreeBlock(next->first).bytes;
    if (const auto next = m_blocks.upper_bound(address); next != m_blocks.begin() && joins(std::prev(next))) {
        address = std::prev(next)->first;
        block.bytes += takeFreeBlock(address).bytes;
    }
    addFreeBlock(address, block);
}

void CachingAllocator::releaseSegment(Address address) {
    m_reserved -= takeFreeBlock(address).bytes;
    m_segments.erase(address);
}

void CachingAllocator::releaseEmptySegments() {
    for (auto segment = m_segments.begin(); segment != m_segments.end();) {
        const auto [address, bytes] = *segment++;
        if (const Block& first = m_blocks.at(address); !first.used && first.bytes == bytes)
            releaseSegment(address);
    }
}

} // namespace layerscope
