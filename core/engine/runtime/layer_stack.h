// Which layer is running, and every layer call of one pass or training step.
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

    // The parts of a training step. All but the first are outside the model.
    void beginForward();
    void beginLoss();
    void beginBackward();
    void beginOptimizer();
    /// Goes to the call that made the autograd node with this sequence number. Stays put for a node that has none.
    void followGradient(std::int64_t sequenceNumber);

    Phase phase() const { return m_phase; }
    /// Index in calls(); -1 outside the model.
    int currentCall() const { return m_current; }
    /// Outside the model, the part of the step in brackets.
    const std::string& currentPath() const;
    std::vector<LayerCall> calls() const;

    /// The path of the layer that runs in this process, or null. Safe to call in a signal handler.
    static const std::string* running();

private:
    void moveTo(int call);

    /// Paths and callers. Timed passes use this too, so it copies no strings.
    std::vector<std::pair<const std::string*, int>> m_calls;
    /// From which sequence number on autograd's nodes belong to which call.
    std::vector<std::pair<std::int64_t, int>> m_nodeOwners;
    int m_current = -1;
    Phase m_phase = Phase::Forward;
};

} // namespace layerscope
