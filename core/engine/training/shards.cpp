#include "core/engine/training/shards.h"

#include "core/base/error.h"

#include <ATen/ops/empty_like.h>

namespace layerscope {

Shards::Shards(LoadedModel& loaded, const NamedTensors& held, const TrainSettings& settings)
    : m_sharding(settings.sharding), m_blocks(loaded.model().tree), m_units(m_blocks.count() + 1) {
    if (!loaded.device().is_meta())
        throw Error("Several GPUs can be forecast only for a model that runs on shapes alone.");
    for (const auto& [name, whole] : held) {
        Unit& unit = m_units[m_blocks.of(name).value_or(m_blocks.count())];
        unit.bytes += whole.nbytes();
        const std::int64_t count = (whole.numel() + settings.gpus - 1) / settings.gpus;
        at::Tensor share = m_sharding == Sharding::Ddp ? whole : whole.detach().as_strided({count}, {1});
        if (m_sharding == Sharding::Fsdp) {
            m_freed.add(whole);
            share = loaded.otherWeights.emplace_back(at::empty_like(share));
        }
        if (whole.requires_grad())
            unit.trained.emplace_back(whole, m_optimized.emplace_back(share));
    }
    if (m_sharding < Sharding::Zero2)
        addBuckets();
}

void Shards::addBuckets() {
    constexpr std::int64_t bucketBytes = 25 << 20;
    std::int64_t bytes = 0;
    const auto close = [&] { m_buckets.push_back(m_optimized[0].new_empty({std::exchange(bytes, 0)}, at::kByte)); };
    for (const Unit& unit : m_units) {
        for (const auto& [whole, share] : unit.trained) {
            if ((bytes += static_cast<std::int64_t>(whole.nbytes())) >= bucketBytes)
                close();
        }
    }
    close();
}

c10::DataPtr Shards::gather(const Unit& unit) const {
    return c10::GetAllocator(at::kMeta)->allocate(m_sharding == Sharding::Fsdp ? unit.bytes : 0);
}

void Shards::moveTo(const std::string& layer, Phase phase) {
    if (m_sharding < Sharding::Zero2 || phase == Phase::Optimizer)
        return;
    if (!std::exchange(m_isInPass, true)) {
        m_gathered = gather(m_units.back());
        m_wholeRest = gather(m_units.back());
    }
    const auto block = m_blocks.of(layer);
    // In the backward pass, a block's gradients are complete only once another block has begun.
    if (phase != m_phase || (block != m_block && (block || phase == Phase::Forward)))
        leaveBlock();
    if (std::exchange(m_phase, phase) != phase)
        m_gathered.clear();
    if (block && !m_block)
        enter(*block, phase);
}

void Shards::enter(int block, Phase phase) {
    m_block = block;
    if (phase == Phase::Forward) { // the all-gather before it is kept until this one has been copied out
        c10::DataPtr next = gather(m_units[block]);
        m_wholeBlock = gather(m_units[block]);
        m_gathered = std::move(next);
        return;
    }
    m_wholeBlock = gather(m_units[block]);
    m_gathered.clear();
    if (block > 0) // it is fetched while this one computes
        m_gathered = gather(m_units[block - 1]);
}

void Shards::leaveBlock() {
    m_wholeBlock.clear();
    if (const auto block = std::exchange(m_block, {}); block && m_phase == Phase::Backward)
        reduce(m_units[*block]);
}

void Shards::reduce(const Unit& unit) {

    std::vector<at::Tensor> shares;
    std::size_t bytes = 0;
    for (const auto& [whole, share] : unit.trained)
        bytes += whole.grad().defined() ? whole.nbytes() : 0;
    if (bytes == 0)
        return;
    m_reduced.clear();
    m_reduced = c10::GetAllocator(at::kMeta)->allocate(bytes);
    for (const auto& [whole, share] : unit.trained) {
        if (std::exchange(whole.mutable_grad(), {}).defined() && !share.grad().defined())
            shares.push_back(share);
    }
    for (const at::Tensor& share : shares)
        share.mutable_grad() = at::empty_like(share);
}

void Shards::finishBackward() {

    leaveBlock();
    m_gathered.clear();
    m_wholeRest.clear();
    for (const Unit& unit : m_units) {
        if (m_sharding >= Sharding::Zero2)
            reduce(unit);
        for (const auto& [whole, share] : unit.trained) {
            if (m_sharding == Sharding::Zero1 && whole.grad().defined())
                share.mutable_grad() = whole.grad().as_strided(share.sizes(), {1});
        }
    }
    m_reduced.clear();
    m_isInPass = false;
}

void Shards::dropGradients() {
    for (const Unit& unit : m_units) {
        for (const auto& [whole, share] : unit.trained)
            whole.mutable_grad().reset();
    }
}

} // namespace layerscope
