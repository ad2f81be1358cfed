#include "core/engine/torchscript/script_segments.h"

#include "core/engine/program/recompute.h"

#include <torch/csrc/jit/passes/utils/subgraph_utils.h>
#include <torch/csrc/jit/runtime/custom_operator.h>
#include <torch/csrc/jit/runtime/interpreter.h>

namespace layerscope {
namespace {

namespace jit = torch::jit;

jit::Operation checkpointOperation(const jit::Node* node) {
    const auto code = std::make_shared<const jit::Code>(node->g(c10::attr::Subgraph), "block");
    const auto device = static_cast<c10::DeviceType>(node->i(c10::attr::device));
    return [code, device, count = node->inputs().size()](jit::Stack& stack) {
        const ModulePaths& paths = MarkerListener::current().paths();
        LayerStack& layers = MarkerListener::current().layers();
        const auto run = [code, &paths, &layers](jit::Stack values, bool again) {
            std::optional<MarkerListener> listener;
            if (again)
                listener.emplace(paths, layers);
            jit::InterpreterState(*code).run(values);
            return values;
        };
        for (c10::IValue& result : checkpointed(run, jit::pop(stack, count), device, &layers))
            stack.push_back(std::move(result));
    };
}

c10::Symbol checkpointSymbol() {
    static const c10::Symbol symbol = c10::Symbol::fromQualString("layerscope::checkpoint");
    static const jit::RegisterOperators registration{std::vector<std::optional<jit::Operator>>{
        jit::Operator(symbol, checkpointOperation, c10::AliasAnalysisKind::CONSERVATIVE)}};
    return symbol;
}

/// None if it is not an attribute of the model.
c10::IValue moduleOf(const jit::Value* value, const c10::IValue& model) {
    const jit::Node* node = value->node();
    if (node->kind() != c10::prim::GetAttr)
        return node->kind() == c10::prim::Param && value->offset() == 0 ? model : c10::IValue();
    const c10::IValue owner = moduleOf(node->input(0), model);
    return owner.isObject() ? owner.toObjectRef().getAttr(node->s(c10::attr::name)) : c10::IValue();
}

struct NodeRange {
    jit::Node* first;
    jit::Node* last;
    int block;
};

std::vector<NodeRange> blockRanges(jit::Graph& graph,
                                   const std::function<std::optional<int>(const jit::Value*)>& blockOf,
                                   bool joinsNeighbours) {
    std::vector<NodeRange> ranges;
    int depth = 0; // inside the last range
    bool isNeighbour = false;
    for (jit::Node* node : graph.nodes()) {
        const std::string_view kind = node->kind().toQualString();
        if (depth > 0) {
            depth += kind == "layerscope::enter" ? 1 : kind == "layerscope::leave" ? -1 : 0;
            ranges.back().last = node;
        } else if (const auto block = kind == "layerscope::enter" ? blockOf(node->input(0)) : std::nullopt) {
            if (!std::exchange(isNeighbour, joinsNeighbours) || ranges.back().block != *block)
                ranges.push_back({node, node, *block});
            depth = 1;
        } else if (kind.starts_with("layerscope::")) {
            isNeighbour = false; // a range holds both markers of a call, or neither
        }
    }
    return ranges;
}

} // namespace

ScriptGraph withCheckpoints(const ScriptGraph& marked, const c10::IValue& module, const ModulePaths& paths,
                            const Blocks& blocks, c10::DeviceType device) {
    ScriptGraph graph = marked->copy();
    const auto blockOf = [&](const jit::Value* value) {
        const c10::IValue layer = moduleOf(value, module);
        const std::string* path = layer.isObject() ? paths.pathOf(layer.toObjectRef(), "") : nullptr;
        return path ? blocks.of(*path) : std::nullopt;
    };
    const std::vector<NodeRange> ranges = blockRanges(*graph, blockOf, blocks.areGroups());
    for (const NodeRange& range : ranges) {
        std::vector<jit::Node*> earlier;
        for (jit::Node* node = range.last; node != range.first; node = node->prev()) {
            if (node->prev()->kind() != c10::prim::Constant) // each is copied to where it is used
                earlier.push_back(node->prev());
        }
        jit::Node* group = jit::SubgraphUtils::createSingletonSubgraph(range.last, checkpointSymbol());
        for (jit::Node* node : earlier)
            jit::SubgraphUtils::mergeNodeIntoSubgraph(node, group);
        group->i_(c10::attr::device, static_cast<std::int64_t>(device));
    }
    return ranges.empty() ? nullptr : graph;
}

} // namespace layerscope
