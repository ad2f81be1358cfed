// Which layer is running, and every layer call of one pass or training step.
#pragma once

#include "core/protocol/messages.h"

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
    /// Moves to the call that made the autograd node with this sequence number. Does nothing for a node with no such
    /// call.
    void followGradient(std::int64_t sequenceNumber);

    Phase phase() const { return m_phase; }
    /// None outside the model.
    CallIndex currentCall() const { return m_current; }
    /// "" outside the model, as for its top module.
    const std::string& currentPath() const;
    Place place() const { return {m_current ? std::optional(currentPath()) : std::nullopt, m_phase}; }
    Calls calls() const;

    /// The path of the layer that runs in this process, or null. Safe to call in a signal handler.
    static const std::string* runningLayer();
    /// The phase that this process is in, if it runs a model at all. Safe to call in a signal handler.
    static std::optional<Phase> runningPhase();

private:
    void moveTo(CallIndex call);

    /// Paths and callers. Timed passes use this too, so it copies no strings.
    IndexedList<CallIndex, std::pair<const std::string*, CallIndex>> m_calls;
    /// Pairs of a sequence number and the call that owns the autograd nodes from that number on.
    std::vector<std::pair<std::int64_t, CallIndex>> m_nodeOwners;
    CallIndex m_current;
    Phase m_phase = Phase::Forward;
};

} // namespace layerscope
