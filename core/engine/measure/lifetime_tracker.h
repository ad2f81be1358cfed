// Follows the memory of tensors from the operator that makes it to the one after which it is gone.
#pragma once

#include "core/model/trace.h"

#include <ATen/core/Tensor.h>

namespace layerscope {

/// It holds storages weakly and looks at them between operators. So it needs no hook in any device's allocator.
class LifetimeTracker {
public:
    explicit LifetimeTracker(c10::Device device) : m_device(device) {}

    /// Starts to follow the tensor's memory if it is new, and gives it `role` unless that is Other.
    void track(const at::Tensor& tensor, Lifetime::Role role = Lifetime::Role::Other);
    /// Ends the lifetimes of what has been freed since the last look, during `call`.
    void noticeFrees(int call);
    /// At the start of each operation at depth 0.
    void beginOperation(int call);

    const std::vector<Lifetime>& lifetimes() const { return m_lifetimes; }

private:
    c10::Device m_device;
    std::int64_t m_operations = 0;
    std::vector<Lifetime> m_lifetimes;
    /// With each its index in m_lifetimes. The weak reference keeps the address from being used again.
    std::unordered_map<const void*, std::pair<c10::weak_intrusive_ptr<c10::StorageImpl>, std::size_t>> m_live;
};

} // namespace layerscope
