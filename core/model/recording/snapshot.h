// What a CUDA memory snapshot holds: the allocator's state at the end, and the history that led there.
#pragma once

#include "core/base/index.h"
#include "core/base/names.h"

#include <cstdint>

namespace layerscope {

struct StackFrame {
    std::string file;
    std::int64_t line = 0;
    std::string function;

    auto operator<=>(const StackFrame&) const = default;
};

using FrameIndex = Index<struct FrameTag>;
using StackIndex = Index<struct StackTag>;

struct MemoryEvent {
    /// A segment is memory that the allocator has from the driver; a block is a part of one that a tensor has.
    enum class Action { Allocate, Free, Reserve, Release, OutOfMemory, Other };

    Action action = Action::Other;
    /// For OutOfMemory, the bytes that the driver had free.
    std::int64_t address = 0;
    /// As requested, before the allocator rounds them.
    std::int64_t bytes = 0;
    /// From the first event, where the snapshot has times.
    std::int64_t microseconds = 0;
    StackIndex stack;
    /// It maps or unmaps a part of an expandable segment.
    bool expandable = false;
};

constexpr auto namesOf(MemoryEvent::Action /*action*/) {
    return std::to_array<EnumName>({{"allocate"}, {"free"}, {"reserve"}, {"release"}, {"out of memory"}, {"other"}});
}

/// A block or a segment.
struct MemoryRange {
    std::int64_t address = 0;
    std::int64_t bytes = 0;
    StackIndex stack;
};

struct DeviceMemory {
    int device = 0;
    /// Moment N is the state after the first N of these.
    std::vector<MemoryEvent> events;
    bool hasTimes = false;
    // As they are at the end.
    std::vector<MemoryRange> blocks;
    std::vector<MemoryRange> segments;
};

struct Snapshot {
    IndexedList<FrameIndex, StackFrame> frames;
    /// The innermost frame first.
    IndexedList<StackIndex, std::vector<FrameIndex>> stacks;
    /// At least one. The first is the one that is shown.
    std::vector<DeviceMemory> devices;
};

} // namespace layerscope
