// What one of several GPUs holds in training, for a simulation on shapes alone.
#pragma once

#include "core/engine/measure/loaded_model.h"
#include "core/engine/training/freed_storages.h"
#include "core/model/layers/blocks.h"

namespace layerscope {

/// FSDP follows PyTorch's fully_shard on each block and on the whole model. ZeRO 2 reduces gradients in the same way.
class Shards {
public:
    /// `held` are all weights, of which the trainable ones require gradients. Throws Error unless they are meta
    /// tensors.
    Shards(LoadedModel& loaded, const NamedTensors& held, const TrainSettings& settings);

    /// What this GPU's optimizer works on.
    const std::vector<at::Tensor>& optimized() const { return m_optimized; }
    /// DDP's copies of the gradients.
    const std::vector<at::Tensor>& buckets() const { return m_buckets; }

    void moveTo(const std::string& layer, Phase phase);
    void finishBackward();
    void dropGradients();

private:
    /// A block, or all that is outside the blocks.
    struct Unit {
        std::size_t bytes = 0;
        /// Each trainable weight, and this GPU's share of it.
        std::vector<std::pair<at::Tensor, at::Tensor>> trained;
    };

    void addBuckets();
    void enter(int block, Phase phase);
    void leaveBlock();
    void reduce(const Unit& unit);
    /// Empty unless the weights are sharded.
    c10::DataPtr gather(const Unit& unit) const;

    const Sharding m_sharding;
    const Blocks m_blocks;
    /// The last is that of the rest.
    std::vector<Unit> m_units;
    FreedStorages m_freed;
    std::vector<at::Tensor> m_optimized;
    std::vector<at::Tensor> m_buckets;

    std::optional<int> m_block;
    Phase m_phase = Phase::Forward;
    bool m_isInPass = false;
    c10::DataPtr m_wholeRest;
    c10::DataPtr m_wholeBlock;
    /// What the latest all-gather has written to, and what the latest reduce-scatter reads.
    c10::DataPtr m_gathered;
    c10::DataPtr m_reduced;
};

} // namespace layerscope
