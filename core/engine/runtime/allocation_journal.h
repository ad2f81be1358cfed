// Writes down every allocation and free of tensor memory, in order, for a forecast to replay.
#pragma once

#include "core/model/recording/recording.h"

#include <mutex>
#include <unordered_map>

namespace layerscope {

/// There is one for the process. It does nothing until it is started.
class AllocationJournal {
public:
    static AllocationJournal& instance();

    /// Forgets the freed blocks, so that the journal starts with the live ones, in the order of their allocation.
    void restart();
    /// Chooses the one allocator to record: the meta device's, or else the CPU's.
    void follow(bool meta) { m_followed = meta; }
    void allocated(bool meta, const void* key, std::int64_t bytes);
    void freed(const void* key);
    /// Notes that a GPU would take a workspace for cuBLAS here, and keep it.
    void tookWorkspace();

    const Allocations& events() const { return m_events; }

private:
    std::optional<bool> m_followed;
    std::mutex m_mutex;
    Allocations m_events;
    std::unordered_map<const void*, std::size_t> m_live;
};

} // namespace layerscope
