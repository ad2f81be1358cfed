// On shapes alone, a weight needs no memory to be computed with. So another form of it can be held in its place.
#pragma once

#include <ATen/core/Tensor.h>

namespace layerscope {

using NamedTensors = std::vector<std::pair<std::string, at::Tensor>>;

/// Frees the memory of meta tensors, and allocates it again when it is destroyed.
class FreedStorages {
public:
    FreedStorages() = default;
    FreedStorages(const FreedStorages&) = delete;
    FreedStorages& operator=(const FreedStorages&) = delete;

    ~FreedStorages() {
        for (const c10::Storage& storage : m_storages)
            storage.set_data_ptr_noswap(c10::GetAllocator(at::kMeta)->allocate(storage.nbytes()));
    }

    void add(const at::Tensor& tensor) {
        m_storages.emplace_back(tensor.storage()).set_data_ptr_noswap({nullptr, at::kMeta});
    }

private:
    std::vector<c10::Storage> m_storages;
};

} // namespace layerscope
