#include "core/engine/runtime/layer_stack.h"

#include <ATen/SequenceNumber.h>

#include <algorithm>
#include <array>
#include <atomic>

namespace layerscope {
namespace {

std::atomic<const std::string*> runningLayer;

} // namespace

LayerStack::LayerStack() {
    static const std::string wholeModel;
    enter(wholeModel);
}

LayerStack::~LayerStack() {
    runningLayer = nullptr;
}

void LayerStack::moveTo(int call) {
    m_current = call;
    runningLayer.store(&currentPath(), std::memory_order_relaxed);
    if (m_phase != Phase::Forward)
        return;
    const auto next = static_cast<std::int64_t>(at::sequence_number::peek());
    if (!m_nodeOwners.empty() && m_nodeOwners.back().first == next)
        m_nodeOwners.pop_back();
    m_nodeOwners.emplace_back(next, call);
}

void LayerStack::enter(const std::string& path) {
    m_calls.emplace_back(&path, m_current);
    moveTo(static_cast<int>(m_calls.size()) - 1);
}

void LayerStack::leave() {
    moveTo(m_calls[m_current].second);
}

void LayerStack::beginForward() {
    m_phase = Phase::Forward;
    moveTo(0);
}

void LayerStack::beginLoss() {
    m_phase = Phase::Forward;
    moveTo(-1);
}

void LayerStack::beginBackward() {
    m_phase = Phase::Backward;
    moveTo(-1);
}

void LayerStack::beginOptimizer() {
    m_phase = Phase::Optimizer;
    moveTo(-1);
}

void LayerStack::followGradient(std::int64_t sequenceNumber) {
    const auto after = std::upper_bound(m_nodeOwners.begin(), m_nodeOwners.end(), sequenceNumber,
                                        [](std::int64_t number, const auto& owner) { return number < owner.first; });
    if (m_phase == Phase::Backward && after != m_nodeOwners.begin())
        moveTo(std::prev(after)->second);
}

const std::string& LayerStack::currentPath() const {
    static const std::array<std::string, 3> outside{"(loss)", "(backward pass)", "(optimizer)"};
    return m_current < 0 ? outside.at(static_cast<std::size_t>(m_phase)) : *m_calls[m_current].first;
}

std::vector<LayerCall> LayerStack::calls() const {
    std::vector<LayerCall> calls;
    calls.reserve(m_calls.size());
    for (const auto& [path, caller] : m_calls)
        calls.push_back({*path, caller});
    return calls;
}

const std::string* LayerStack::running() {
    return runningLayer;
}

} // namespace layerscope
