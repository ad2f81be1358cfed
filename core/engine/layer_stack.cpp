#include "core/engine/layer_stack.h"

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

void LayerStack::enter(const std::string& path) {
    m_calls.emplace_back(&path, m_current);
    m_current = static_cast<int>(m_calls.size()) - 1;
    runningLayer.store(&path, std::memory_order_relaxed);
}

void LayerStack::leave() {
    m_current = m_calls[m_current].second;
    runningLayer.store(&currentPath(), std::memory_order_relaxed);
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
