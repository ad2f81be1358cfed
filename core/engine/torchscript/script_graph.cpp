#include "core/engine/torchscript/script_graph.h"

#include "core/engine/runtime/tensors.h"

#include <torch/csrc/jit/api/function_impl.h>
#include <torch/csrc/jit/passes/inline_fork_wait.h>
#include <torch/csrc/jit/runtime/custom_operator.h>

namespace layerscope {
namespace {

namespace jit = torch::jit;

thread_local MarkerListener* listener = nullptr;

/// nn.LSTM checks sizes in Python, which a trace leaves out, and oneDNN's kernel corrupts memory without the check.
void checkRecurrent(jit::Stack& stack) {
    const bool batchFirst = jit::pop(stack).toBool();
    const auto weights = tensorsIn(jit::pop(stack));
    const auto states = tensorsIn(jit::pop(stack));
    const at::Tensor input = jit::pop(stack).toTensor();
    const auto features = weights.at(0).size(1);
    TORCH_CHECK(input.dim() == 3 && input.size(2) == features, "It expects 3 dimensions with ", features,
                " features in the last, but got ", shapeText(input.sizes().vec()), ".");
    const auto batch = input.size(batchFirst ? 0 : 1);
    for (const auto& state : states) {
        TORCH_CHECK(state.dim() == 3 && state.size(1) == batch, "Its hidden state is ", shapeText(state.sizes().vec()),
                    ", which does not fit a batch of ", batch, ".");
    }
}

struct Markers {
    c10::Symbol enter = c10::Symbol::fromQualString("layerscope::enter");
    c10::Symbol leave = c10::Symbol::fromQualString("layerscope::leave");
    c10::Symbol check = c10::Symbol::fromQualString("layerscope::check_recurrent");
    jit::RegisterOperators registration{std::vector<std::optional<jit::Operator>>{
        jit::Operator(
            "layerscope::enter(Any module) -> ()", [](jit::Stack& stack) { listener->enter(jit::pop(stack)); },
            c10::AliasAnalysisKind::CONSERVATIVE),
        jit::Operator(
            "layerscope::leave() -> ()", [](jit::Stack&) { listener->leave(); }, c10::AliasAnalysisKind::CONSERVATIVE),
        jit::Operator("layerscope::check_recurrent(Tensor input, Any hx, Tensor[] params, bool batch_first) -> ()",
                      checkRecurrent, c10::AliasAnalysisKind::CONSERVATIVE)}};
};

const Markers& markers() {
    static const Markers registered;
    return registered;
}

/// Null where the callee is known only at run time, as with an interface, or is not TorchScript.
jit::Function* calleeOf(jit::Node* call) {
    const c10::TypePtr& receiver = call->input(0)->type();
    jit::Function* callee = nullptr;
    if (const auto function = receiver->cast<c10::FunctionType>())
        callee = function->function();
    else if (const auto type = receiver->cast<c10::ClassType>())
        callee = type->findMethod(call->s(c10::attr::name));
    return callee && callee->isGraphFunction() ? callee : nullptr;
}

class Inliner {
public:
    const ScriptGraph& expand(jit::Function& function) {
        if (const auto done = m_expanded.find(&function); done != m_expanded.end())
            return done->second;
        function.ensure_defined();
        ScriptGraph graph = jit::toGraphFunction(function).graph()->copy();
        jit::InlineForkWait(graph); // forked work would run on a thread that is not recorded
        for (jit::Node* node : allNodes(graph->block())) {
            if (node->kind() == c10::prim::CallMethod || node->kind() == c10::prim::CallFunction)
                expandCall(*graph, node);
            else
                guardRecurrent(*graph, node);
        }
        return m_expanded[&function] = std::move(graph);
    }

private:
    static void guardRecurrent(jit::Graph& graph, jit::Node* node) {
        const auto kind = node->kind();
        if (kind != c10::aten::lstm && kind != c10::aten::gru && kind != c10::aten::rnn_tanh &&
            kind != c10::aten::rnn_relu)
            return;
        if (node->schema().overload_name() == "input") {
            graph.create(markers().check, {node->input(0), node->input(1), node->input(2), node->inputs().back()}, 0)
                ->insertBefore(node);
        }
    }

    void expandCall(jit::Graph& graph, jit::Node* call) {
        const bool isMethod = call->kind() == c10::prim::CallMethod;
        jit::Value* receiver = call->input(0);
        if (isMethod && receiver->type()->is_module()) {
            graph.create(markers().enter, {receiver}, 0)->insertBefore(call);
            graph.create(markers().leave, 0)->insertAfter(call);
        }
        jit::Function* callee = calleeOf(call);
        if (!callee)
            return;
        {
            const jit::WithInsertPoint before(call);
            const auto results = jit::insertGraph(graph, *expand(*callee), call->inputs().slice(isMethod ? 0 : 1));
            for (std::size_t i = 0; i < results.size(); ++i)
                call->output(i)->replaceAllUsesWith(results[i]);
        }
        call->destroy();
        if (!isMethod && !receiver->hasUses())
            receiver->node()->destroy();
    }

    std::unordered_map<const jit::Function*, ScriptGraph> m_expanded;
};

void collectNodes(jit::Block* block, std::vector<jit::Node*>& nodes) {
    for (jit::Node* node : block->nodes()) {
        nodes.push_back(node);
        for (jit::Block* inner : node->blocks())
            collectNodes(inner, nodes);
    }
}

} // namespace

ScriptGraph markedGraph(jit::Function& function) {
    return Inliner().expand(function);
}

ScriptGraph withoutMarkers(const ScriptGraph& marked) {
    ScriptGraph graph = marked->copy();
    for (jit::Node* node : allNodes(graph->block())) {
        if (node->kind() == markers().enter || node->kind() == markers().leave || node->kind() == markers().check)
            node->destroy();
    }
    return graph;
}

MarkerListener::MarkerListener(const ModulePaths& paths, LayerStack& layers) : m_paths(paths), m_layers(layers) {
    listener = this;
}

MarkerListener::~MarkerListener() {
    listener = nullptr;
}

MarkerListener& MarkerListener::current() {
    return *listener;
}

void MarkerListener::enter(const c10::IValue& module) {
    const std::string* path = m_paths.pathOf(module.toObjectRef(), m_layers.currentPath());
    const bool begins = path && *path != m_layers.currentPath();
    m_entered.push_back(begins);
    if (begins)
        m_layers.enter(*path);
}

void MarkerListener::leave() {
    if (m_entered.back())
        m_layers.leave();
    m_entered.pop_back();
}

std::vector<jit::Node*> allNodes(jit::Block* block) {
    std::vector<jit::Node*> nodes;
    collectNodes(block, nodes);
    return nodes;
}

} // namespace layerscope
