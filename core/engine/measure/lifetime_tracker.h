// Follows the memory of tensors from the operator that makes it to the one after which it is gone.
#pragma once

#include "core/model/recording/operator_log.h"

#include <ATen/core/Tensor.h>

#include <mutex>
#include <unordered_map>

namespace layerscope {

/// Wraps each block's deleter in its own. So it sees every free at once, needs no hook in any device's allocator, and
/// costs the same for each operator however many tensors are alive. Only one tracker may exist at a time.
class LifetimeTracker {
public:
    explicit LifetimeTracker(c10::Device device);
    /// Restores the original deleters of the blocks that are still alive.
    ~LifetimeTracker();
    LifetimeTracker(const LifetimeTracker&) = delete;
    LifetimeTracker& operator=(const LifetimeTracker&) = delete;

    /// Starts to follow the tensor's memory if it is new, and gives it `role` unless that is Other.
    void track(const at::Tensor& tensor, Lifetime::Role role = Lifetime::Role::Other);
    /// Ends the lifetimes of the blocks freed since this was last called, and records them as freed in `call`.
    void noticeFrees(CallIndex call);
    /// At the start of each operation at depth 0.
    void beginOperation(CallIndex call);

    const std::vector<Lifetime>& lifetimes() const { return m_lifetimes; }

private:
    c10::Device m_device;
    std::int64_t m_operations = 0;
    std::vector<Lifetime> m_lifetimes;
    /// Indices in m_lifetimes, for memory that no allocator frees. By the address of its storage.
    std::unordered_map<const void*, std::size_t> m_unowned;
};

} // namespace layerscope
