// Prepares the graph of a TorchScript method for profiling.
#pragma once

#include "core/engine/runtime/layer_stack.h"
#include "core/engine/torchscript/module_paths.h"

#include <torch/csrc/jit/ir/ir.h>

namespace layerscope {

using ScriptGraph = std::shared_ptr<torch::jit::Graph>;

/// A copy of the function's graph with every call inlined, and markers around the calls of modules.
ScriptGraph markedGraph(torch::jit::Function& function);

/// A copy of a marked graph that does nothing but compute.
ScriptGraph withoutMarkers(const ScriptGraph& marked);

/// While a listener exists, the markers that run on this thread report to `layers`.
class MarkerListener {
public:
    MarkerListener(const ModulePaths& paths, LayerStack& layers);
    ~MarkerListener();
    MarkerListener(const MarkerListener&) = delete;
    MarkerListener& operator=(const MarkerListener&) = delete;

    /// The one on this thread, which must exist.
    static MarkerListener& current();
    const ModulePaths& paths() const { return m_paths; }
    LayerStack& layers() const { return m_layers; }

    void enter(const c10::IValue& module);
    void leave();

private:
    const ModulePaths& m_paths;
    LayerStack& m_layers;
    /// For each open marker, whether it began a layer call. A module's call of its own method does not.
    std::vector<bool> m_entered;
};

/// Every node, those inside branches and loops too, in order.
std::vector<torch::jit::Node*> allNodes(torch::jit::Block* block);

} // namespace layerscope
