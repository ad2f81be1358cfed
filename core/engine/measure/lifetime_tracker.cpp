#include "core/engine/measure/lifetime_tracker.h"

namespace layerscope {

void LifetimeTracker::track(const at::Tensor& tensor, Lifetime::Role role) {
    if (!tensor.defined() || !tensor.has_storage() || tensor.device().type() != m_device.type())
        return;
    const c10::Storage& storage = tensor.storage();
    const auto [live, isNew] =
        m_live.try_emplace(storage.unsafeGetStorageImpl(), storage.getWeakStorageImpl(), m_lifetimes.size());
    if (isNew)
        m_lifetimes.push_back({.born = std::max<std::int64_t>(m_operations - 1, 0)});
    Lifetime& lifetime = m_lifetimes[live->second.second];
    lifetime.bytes = static_cast<std::int64_t>(storage.nbytes());
    if (role != Lifetime::Role::Other)
        lifetime.role = role;
}

void LifetimeTracker::noticeFrees(int call) {
    std::erase_if(m_live, [&](const auto& live) {
        const auto& [storage, index] = live.second;
        if (!storage.expired())
            return false;
        m_lifetimes[index].died = m_operations;
        m_lifetimes[index].freedIn = call;
        return true;
    });
}

void LifetimeTracker::beginOperation(int call) {
    noticeFrees(call);
    ++m_operations;
}

} // namespace layerscope
