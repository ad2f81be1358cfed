// What a memory snapshot says of any moment: how much was in use, by which lines, and how fragmented the rest was.
#pragma once

#include "core/model/run.h"

namespace layerscope {

/// For each moment, from before the first event to after the last.
struct MemoryLevels {
    std::vector<std::int64_t> requested;
    std::vector<std::int64_t> reserved;

    /// The first of the highest.
    std::size_t peakMoment() const;
    std::int64_t peakRequested() const { return requested[peakMoment()]; }
    std::int64_t peakReserved() const;
};

/// A history never begins from empty, so this undoes it from the state at the end.
MemoryLevels levelsOf(const DeviceMemory& memory);

/// The blocks that one source line has alive.
struct LiveLine {
    /// None if their stacks have no Python frame.
    FrameIndex frame;
    /// Then, what is known instead.
    std::string note;
    std::int64_t bytes = 0;
    std::int64_t blocks = 0;
    /// Of its largest block.
    StackIndex stack;
};

/// Reserved memory that no block has. Blocks count as their requests, rounded up to 512 bytes.
struct Fragmentation {
    std::int64_t segments = 0;
    /// In segments that have no block, which the allocator can give back.
    std::int64_t emptyBytes = 0;
    /// Between the blocks of the other segments, where it cannot.
    std::int64_t strandedBytes = 0;
    std::int64_t largestFreeBytes = 0;
};

struct MemoryState {
    std::int64_t requestedBytes = 0;
    std::int64_t reservedBytes = 0;
    /// The largest first.
    std::vector<LiveLine> lines;
    Fragmentation fragmentation;
};

MemoryState stateAt(const Snapshot& snapshot, const DeviceMemory& memory, std::size_t moment);

/// The innermost frame in the user's own code; with none, the innermost of Python.
FrameIndex ownFrameOf(const Snapshot& snapshot, StackIndex stack);

struct OutOfMemory {
    std::size_t moment = 0;
    std::int64_t askedBytes = 0;
    /// What the driver had left.
    std::int64_t deviceFreeBytes = 0;
    MemoryState state;
    StackIndex stack;

    std::int64_t cachedFreeBytes() const { return state.fragmentation.emptyBytes + state.fragmentation.strandedBytes; }
    /// Enough was free, but not in one piece.
    bool isFragmentation() const {
        return cachedFreeBytes() > 0 && cachedFreeBytes() >= askedBytes - deviceFreeBytes &&
               askedBytes > deviceFreeBytes;
    }
};

/// The last few.
std::vector<OutOfMemory> outOfMemoryEvents(const Snapshot& snapshot, const DeviceMemory& memory);

/// It shows `device`, or else the one with the highest peak. Throws Error if the snapshot lacks that device.
Run snapshotRun(const std::string& file, Snapshot snapshot, std::optional<std::int64_t> device);

/// "model.py:147 (forward)".
std::string frameText(const StackFrame& frame);

} // namespace layerscope
