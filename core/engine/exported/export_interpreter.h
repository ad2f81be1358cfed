// Runs the graph of an exported program, node by node, through LibTorch's operators.
#pragma once

#include "core/engine/exported/export_operands.h"
#include "core/engine/runtime/layer_stack.h"

namespace layerscope {

/// Follows the module scopes of the nodes of one pass, and reports them as layer calls.
class ScopeFollower {
public:
    /// With null `layers` it does nothing.
    explicit ScopeFollower(LayerStack* layers) : m_layers(layers) {}

    void moveTo(const std::vector<ExportScope>& scopes);
    void leaveAll() { leaveTo(0); }
    LayerStack* layers() const { return m_layers; }

private:
    void leaveTo(std::size_t depth);

    LayerStack* m_layers;
    std::vector<const ExportScope*> m_open;
};

class ExportInterpreter {
public:
    using Values = std::vector<c10::IValue>;
    /// Replaces a node's arguments with its results.
    using Kernel = std::function<void(Values&, ScopeFollower&)>;

    /// `graph` must outlive the interpreter. Throws Error, naming `file`, for a node that cannot be run.
    ExportInterpreter(const ExportGraph& graph, const Placement& placement, const std::string& file);

    /// Frees each value after its last use, as eager PyTorch would.
    Values run(Values inputs, ScopeFollower& scopes) const;

private:
    struct Step {
        const ExportNode* node = nullptr;
        Kernel kernel;
        std::vector<Operand> operands;
        /// Its results in order, with lists flattened; -1 for one that nothing reads.
        std::vector<int> resultSlots;
        /// Arithmetic on sizes and wrappers around sub-graphs belong to no layer call of their own.
        bool entersScopes = true;
    };

    void define(const ExportValue& value, std::vector<int>& slots);
    Step compile(const ExportNode& node, const Placement& placement, const std::string& file) const;
    void findLastUses();

    SlotByName m_slotByName;
    int m_slotCount = 0;
    std::vector<int> m_inputSlots;
    std::vector<Step> m_steps;
    std::vector<Operand> m_outputs;
};

} // namespace layerscope
