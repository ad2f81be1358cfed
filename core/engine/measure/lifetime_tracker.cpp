#include "core/engine/measure/lifetime_tracker.h"

#include <utility>

namespace layerscope {
namespace {

struct WatchedBlock {
    c10::DeleterFnPtr deleter;
    c10::weak_intrusive_ptr<c10::StorageImpl> storage;
    /// Its index in the tracker's lifetimes; unset once that tracker has gone.
    std::optional<std::size_t> lifetime;
};

/// Global state, because a deleter is a plain function that captures nothing. Any thread may free a block.
struct Watch {
    std::mutex mutex;
    /// By the context that the block's deleter takes.
    std::unordered_map<void*, WatchedBlock> blocks;
    std::vector<std::size_t> freed;
};

Watch& watch() {
    static auto* const instance = new Watch; // outlives every tensor
    return *instance;
}

void noteAndFree(void* context) {
    std::unique_lock lock(watch().mutex);
    const WatchedBlock block = std::move(watch().blocks.extract(context).mapped());
    if (block.lifetime)
        watch().freed.push_back(*block.lifetime);
    lock.unlock();
    block.deleter(context);
}

} // namespace

LifetimeTracker::LifetimeTracker(c10::Device device) : m_device(device) {}

LifetimeTracker::~LifetimeTracker() {
    // Released after unlocking, since our deleter takes the lock.
    std::vector<c10::intrusive_ptr<c10::StorageImpl>> held;
    const std::lock_guard lock(watch().mutex);
    for (auto next = watch().blocks.begin(); next != watch().blocks.end();) {
        const auto current = next++;
        auto& [context, block] = *current;
        block.lifetime.reset();
        // A block that has moved to another storage keeps our deleter, so its entry must stay.
        if (const auto& storage = held.emplace_back(block.storage.lock());
            storage && storage->data_ptr().get_context() == context &&
            storage->_mutable_data_ptr_no_checks().compare_exchange_deleter(noteAndFree, block.deleter))
            watch().blocks.erase(current);
    }
    watch().freed.clear();
}

void LifetimeTracker::track(const at::Tensor& tensor, Lifetime::Role role) {
    if (!tensor.defined() || !tensor.has_storage() || tensor.device().type() != m_device.type())
        return;
    const c10::Storage& storage = tensor.storage();
    if (storage.nbytes() == 0 || (tensor.is_meta() && !storage.data_ptr().get_context())) // the second has been freed
        return;
    c10::DataPtr& data = storage.unsafeGetStorageImpl()->_mutable_data_ptr_no_checks();
    std::size_t index = m_lifetimes.size();
    if (data.get_context()) {
        const std::lock_guard lock(watch().mutex);
        const auto [block, isNew] = watch().blocks.try_emplace(
            data.get_context(), WatchedBlock{data.get_deleter(), storage.getWeakStorageImpl()});
        if (isNew)
            std::ignore = data.compare_exchange_deleter(block->second.deleter, noteAndFree);
        index = block->second.lifetime.value_or(index);
        block->second.lifetime = index;
    } else {
        index = m_unowned.try_emplace(storage.unsafeGetStorageImpl(), index).first->second;
    }
    if (index == m_lifetimes.size())
        m_lifetimes.push_back({.born = std::max<std::int64_t>(m_operations - 1, 0)});
    m_lifetimes[index].bytes = static_cast<std::int64_t>(storage.nbytes());
    if (role != Lifetime::Role::Other)
        m_lifetimes[index].role = role;
}

void LifetimeTracker::noticeFrees(CallIndex call) {
    const std::lock_guard lock(watch().mutex);
    for (const std::size_t index : watch().freed) {
        m_lifetimes[index].died = m_operations;
        m_lifetimes[index].freedIn = call;
    }
    watch().freed.clear();
}

void LifetimeTracker::beginOperation(CallIndex call) {
    noticeFrees(call);
    ++m_operations;
}

} // namespace layerscope
