#include "core/analysis/forecast/sampled_step.h"

#include "core/base/text.h"

#include <algorithm>
#include <map>
#include <set>

namespace layerscope {
namespace {

using BlockRole = Lifetime::Role;
/// An outermost operator, and then all that it called. The times of a lifetime are indices in a list of these.
using Nested = std::vector<Operation>;

std::vector<Nested> nestsOf(std::vector<Operation> operations) {
    std::vector<Nested> nests;
    for (Operation& operation : operations)
        (operation.depth == 0 || nests.empty() ? nests.emplace_back() : nests.back()).push_back(std::move(operation));
    return nests;
}

bool anyTensorIn(const Operation& operation, const auto& holds) {
    return std::ranges::any_of(operation.outputs, holds) ||
           std::ranges::any_of(operation.arguments,
                               [&](const Argument& it) { return std::ranges::any_of(it.tensors, holds); });
}

/// It keeps its place in time, and does nothing.
void blank(Nested& nest) {
    nest = {{.name = "aten::alias", .call = nest[0].call, .phase = nest[0].phase, .traits = {.view = true}}};
}

class GpuAdapter {
public:
    explicit GpuAdapter(OperatorLog& step)
        : m_step(step), m_nests(nestsOf(std::move(step.operations))), m_born(m_nests.size()) {
        for (Lifetime& block : step.lifetimes) {
            if (block.role == BlockRole::Other && block.born < std::ssize(m_nests))
                m_born[block.born].push_back(&block);
        }
    }

    void adapt() {
        for (std::size_t time = 0; time < m_nests.size(); ++time) {
            if (m_nests[time][0].name == "aten::dropout")
                shrinkMask(time);
            else if (m_nests[time][0].name == "aten::scaled_dot_product_attention")
                fuseAttention(time);
            if (m_nests[time][0].phase != Phase::Optimizer)
                dropScratch(time);
        }
        joinOptimizer();
        std::erase_if(m_step.lifetimes, [](const Lifetime& it) { return it.bytes == 0; });
        finish();
    }

private:
    void dropScratch(std::size_t time) {
        for (Lifetime* block : m_born[time]) {
            const auto isResult = [&](const Operation& it) {
                return std::ranges::count(it.outputs, block->bytes, &TensorUse::bytes) > 0;
            };
            const bool isPassing = block->died >= 0 && block->died <= block->born + 1;
            if (isPassing && std::ranges::none_of(m_nests[time], isResult))
                block->bytes = 0;
        }
    }

    void shrinkMask(std::size_t time) {
        const auto& outputs = m_nests[time][0].outputs;
        if (m_born[time].size() > 1 && !outputs.empty() && m_born[time][0]->bytes == outputs[0].bytes)
            m_born[time][0]->bytes = outputs[0].spec.elements();
    }

    /// With dropout, a CPU has no fused attention, and keeps the scores.
    void fuseAttention(std::size_t time) {
        Operation fused = m_nests[time][0];
        const Argument* query = fused.argument("query");
        const Argument* key = fused.argument("key");
        const auto isPlain = [](const Operation& it) { return it.name.ends_with("attention_math"); };
        if (!query || !key || query->tensors.empty() || key->tensors.empty() || fused.outputs.empty() ||
            std::ranges::none_of(m_nests[time], isPlain))
            return;
        const Shape queries = query->tensors[0].spec.shape;
        const Shape keys = key->tensors[0].spec.shape;
        if (queries.size() != 4 || keys.size() != 4 || keys[2] == queries[3]) // scores would look like results
            return;
        const std::int64_t scores = queries[0] * queries[1] * queries[2] * keys[2];
        const auto dropScores = [&](std::size_t when) {
            for (Lifetime* block : m_born[when]) {
                const std::int64_t bytes = block->bytes;
                if ((bytes == scores || bytes == 2 * scores || bytes == 4 * scores) && bytes != fused.outputs[0].bytes)
                    block->bytes = 0;
            }
        };
        dropScores(time);
        fused.name = "aten::_scaled_dot_product_efficient_attention";
        fused.traits = {};
        m_nests[time] = {fused};

        Operation gradient = fused;
        gradient.name += "_backward";
        gradient.phase = Phase::Backward;
        gradient.arguments.insert(gradient.arguments.begin(), {"grad_out_", fused.outputs});
        gradient.outputs = {query->tensors[0], key->tensors[0], key->tensors[0]};
        bool isPlaced = false;
        const auto isScores = [&](const TensorUse& it) {
            return it.spec.elements() == scores && it.spec.shape.size() > 2 &&
                   it.spec.shape.back() * it.spec.shape.rbegin()[1] == queries[2] * keys[2];
        };
        for (std::size_t later = time + 1; later < m_nests.size(); ++later) {
            const Operation& operation = m_nests[later][0];
            if (operation.phase != Phase::Backward || operation.call != fused.call || !anyTensorIn(operation, isScores))
                continue;
            dropScores(later);
            if (std::exchange(isPlaced, true))
                blank(m_nests[later]);
            else
                m_nests[later] = {gradient};
        }
    }

    /// A CPU updates one weight after the other. A GPU does each operator for all at once, with all their temporaries.
    void joinOptimizer() {
        std::map<std::string, Operation*> joined;
        std::int64_t last = -1;
        std::vector<Lifetime*> roots;
        for (std::size_t time = 0; time < m_nests.size(); ++time) {
            Operation& operation = m_nests[time][0];
            if (operation.phase != Phase::Optimizer || operation.arguments.empty() ||
                operation.arguments[0].tensors.size() != 1 || operation.arguments[0].tensors[0].spec.shape.empty())
                continue;
            last = static_cast<std::int64_t>(time);
            for (Lifetime* block : m_born[time]) {
                if (operation.name == "aten::sqrt") // all else that Adam does is in place there
                    roots.push_back(block);
                else
                    block->bytes = 0;
            }
            const auto [first, isNew] = joined.try_emplace(operation.name, &operation);
            if (isNew) {
                operation.name = "aten::_foreach_" + shortOperatorName(operation.name);
                m_nests[time].erase(m_nests[time].begin() + 1, m_nests[time].end());
                continue;
            }
            auto& all = first->second->arguments;
            for (std::size_t place = 0; place < std::min(all.size(), operation.arguments.size()); ++place)
                std::ranges::copy(operation.arguments[place].tensors, std::back_inserter(all[place].tensors));
            blank(m_nests[time]);
        }
        for (Lifetime* block : roots)
            block->died = last + 1;
    }

    void finish() {
        std::vector<std::int64_t> changes(m_nests.size() + 1);
        for (const Lifetime& block : m_step.lifetimes) {
            changes[std::min(block.born, std::ssize(m_nests))] += block.bytes;
            changes[block.died < 0 ? std::ssize(m_nests) : std::min(block.died, std::ssize(m_nests))] -= block.bytes;
        }
        m_step.operations.clear();
        std::int64_t held = 0;
        for (std::size_t time = 0; time < m_nests.size(); ++time) {
            m_nests[time][0].peakBytes = held += changes[time];
            std::ranges::move(m_nests[time], std::back_inserter(m_step.operations));
        }
    }

    OperatorLog& m_step;
    std::vector<Nested> m_nests;
    /// The blocks that each operator has allocated, without gradients and the optimizer's state.
    std::vector<std::vector<Lifetime*>> m_born;
};

Shape sortedSizes(const TensorUse& tensor) {
    Shape sizes = tensor.spec.shape;
    std::erase(sizes, 1);
    std::ranges::sort(sizes);
    return sizes;
}

/// Casts of weights and their gradients are the same for any batch.
std::vector<bool> whichFollowBatch(const OperatorLog& step, const std::vector<Nested>& nests) {
    std::set<Shape> ofWeights;
    for (const Operation& operation : step.operations) {
        anyTensorIn(operation, [&](const TensorUse& it) {
            if (it.weight)
                ofWeights.insert(sortedSizes(it));
            return false;
        });
    }
    std::vector<bool> follow;
    follow.reserve(step.lifetimes.size());
    for (const Lifetime& block : step.lifetimes) {
        const auto makesItOfWeights = [&](const Operation& operation) {
            const auto isLikeWeight = [&](const TensorUse& it) {
                return it.bytes == block.bytes && ofWeights.contains(sortedSizes(it));
            };
            const bool readsData = std::ranges::any_of(operation.arguments, [](const Argument& it) {
                return std::ranges::count(it.tensors, false, &TensorUse::weight) > 0;
            });
            return operation.phase == Phase::Optimizer || ((operation.phase == Phase::Backward || !readsData) &&
                                                           std::ranges::any_of(operation.outputs, isLikeWeight));
        };
        follow.push_back(block.role == BlockRole::Input ||
                         (block.role == BlockRole::Other && block.born < std::ssize(nests) &&
                          std::ranges::none_of(nests[block.born], makesItOfWeights)));
    }
    return follow;
}

} // namespace

void adaptToGpu(OperatorLog& step) {
    GpuAdapter(step).adapt();
}

void addAllocations(const OperatorLog& step, bool hasWorkspaces, ScriptSteps& steps) {
    const std::vector<Nested> nests = nestsOf(step.operations);
    const std::vector<bool> follow = whichFollowBatch(step, nests);
    const auto& blocks = step.lifetimes;
    const auto end = std::ssize(nests);
    std::vector<std::vector<std::size_t>> born(end + 1);
    std::vector<std::vector<std::size_t>> died(end + 1);
    std::int64_t atStart = 0;
    for (std::size_t block = 0; block < blocks.size(); ++block) {
        const Lifetime& it = blocks[block];
        born[std::min(it.born, end)].push_back(block);
        const bool endsWithStep = it.role == BlockRole::Gradient || it.role == BlockRole::Input;
        if (it.died >= 0 || endsWithStep)
            died[it.died < 0 ? end : std::clamp(it.died, std::min(it.born + 1, end), end)].push_back(block);
        atStart += it.born == 0 ? it.bytes : 0;
    }

    Allocations& events = steps.events;
    const auto allocate = [&](std::int64_t bytes) {
        events.push_back({events.size(), bytes});
        return events.size() - 1;
    };
    // A GPU's own figure also has what the script holds beside the step, and cuBLAS's workspaces.
    if (const std::int64_t others = nests.empty() ? 0 : nests[0][0].peakBytes - atStart; hasWorkspaces && others > 0)
        allocate(others);
    for (int threads = hasWorkspaces ? 0 : step.conditions.training ? 2 : 1; threads > 0; --threads)
        allocate(AllocationEvent::workspace);
    std::vector<std::optional<std::size_t>> live(blocks.size());
    for (std::int64_t moment = 0; moment < 2 * (end + 1); ++moment) {
        for (const std::size_t block : died[moment % (end + 1)]) {
            if (const auto event = std::exchange(live[block], std::nullopt))
                events.push_back({*event, 0});
        }
        for (const std::size_t block : born[moment % (end + 1)]) {
            if (blocks[block].bytes <= 0 || (live[block] && blocks[block].role != BlockRole::Other))
                continue;
            // What outlives a step, as its output does, is let go of when the next step has made it anew.
            const auto earlier = std::exchange(live[block], allocate(blocks[block].bytes));
            if (follow[block])
                steps.followBatch.push_back(events.size() - 1);
            if (earlier)
                events.push_back({*earlier, 0});
        }
    }
}

} // namespace layerscope
