// Which layer is running, and every layer call of one pass.
#pragma once

#include "core/model/trace.h"

namespace layerscope {

/// When a pass ends in an exception, the stack stays at the layer that threw.
class LayerStack {
public:
    LayerStack();
    ~LayerStack();
    LayerStack(const LayerStack&) = delete;
    LayerStack& operator=(const LayerStack&) = delete;

    /// `path` must outlive the stack.
    void enter(const std::string& path);
    void leave();

    /// Index in calls().
    int currentCall() const { return m_current; }
    const std::string& currentPath() const { return *m_calls[m_current].first; }
    std::vector<LayerCall> calls() const;

    /// The path of the layer that runs in this process, or null. Safe to call in a signal handler.
    static const std::string* running();

private:
    /// Paths and callers. Timed passes use this too, so it copies no strings.
    std::vector<std::pair<const std::string*, int>> m_calls;
    int m_current = -1;
};

} // namespace layerscope
