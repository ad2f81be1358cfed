// Keeps the timeline of a profiler's trace, and the contents of a memory snapshot, in a saved run.
#pragma once

#include "core/model/run.h"

namespace layerscope {

/// Of spans and memory samples, or of a snapshot's events and blocks. A larger source is read from its own file again.
constexpr std::size_t mostKeptItems = 300'000;

/// Null if it is too large to keep.
std::shared_ptr<const PackedPart> packTimeline(const Timeline& timeline);
std::shared_ptr<const PackedPart> packSnapshot(const Snapshot& snapshot);

/// These throw Error for a part that is damaged.
Timeline unpackTimeline(const PackedPart& part);
Snapshot unpackSnapshot(const PackedPart& part);

} // namespace layerscope
