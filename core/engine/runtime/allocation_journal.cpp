#include "core/engine/runtime/allocation_journal.h"

#include <map>

namespace layerscope {

AllocationJournal& AllocationJournal::instance() {
    static auto* const journal = new AllocationJournal; // outlives every tensor
    return *journal;
}

void AllocationJournal::restart() {
    const std::lock_guard lock(m_mutex);
    std::map<std::size_t, const void*> inOrder;
    for (const auto& [key, block] : m_live)
        inOrder[block] = key;
    Allocations alive;
    for (const auto& [block, key] : inOrder) {
        m_live[key] = alive.size();
        alive.push_back({alive.size(), m_events[block].bytes});
    }
    m_events = std::move(alive);
}

void AllocationJournal::allocated(bool meta, const void* key, std::int64_t bytes) {
    if (m_followed != meta)
        return;
    const std::lock_guard lock(m_mutex);
    m_live[key] = m_events.size();
    m_events.push_back({m_events.size(), bytes});
}

void AllocationJournal::tookWorkspace() {
    const std::lock_guard lock(m_mutex);
    m_events.push_back({m_events.size(), AllocationEvent::workspace});
}

void AllocationJournal::freed(const void* key) {
    if (!m_followed.has_value())
        return;
    const std::lock_guard lock(m_mutex);
    if (const auto live = m_live.extract(key))
        m_events.push_back({live.mapped(), 0});
}

} // namespace layerscope
