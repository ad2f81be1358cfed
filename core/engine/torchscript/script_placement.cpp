#include "core/engine/torchscript/script_placement.h"

#include "core/engine/runtime/devices.h"

#include <torch/csrc/jit/ir/constants.h>
#include <torch/library.h>

#include <unordered_set>

// Stands for a model's own `.cpu()` call. As a separate operator it shows in the trace even when it has nothing to
// copy.
TORCH_LIBRARY(layerscope, library) { // NOLINT: the macro's names are LibTorch's
    library.def("cpu(Tensor(a) self) -> Tensor(a)", layerscope::copyToHost);
}

namespace layerscope {
namespace {

namespace jit = torch::jit;

class TensorMover {
public:
    explicit TensorMover(const Placement& placement) : m_placement(placement) {}

    c10::IValue move(const c10::IValue& value) {
        if (value.isTensor())
            return moveTensor(value.toTensor());
        if (value.isTuple()) {
            std::vector<c10::IValue> items;
            for (const auto& item : value.toTupleRef().elements())
                items.push_back(move(item));
            return c10::ivalue::Tuple::createNamed(std::move(items), value.toTupleRef().type());
        }
        if (value.isPtrType() && m_visited.insert(value.internalToPointer()).second)
            moveInside(value);
        return value;
    }

private:
    void moveInside(const c10::IValue& value) {
        if (value.isObject()) {
            const auto object = value.toObject();
            for (std::size_t slot = 0; slot < object->slots().size(); ++slot)
                object->setSlot(slot, move(object->getSlot(slot)));
        } else if (value.isList()) {
            const auto list = value.toList();
            for (std::size_t i = 0; i < list.size(); ++i)
                list.set(i, move(list.get(i)));
        } else if (value.isGenericDict()) {
            for (const auto& entry : value.toGenericDict())
                entry.setValue(move(entry.value()));
        }
    }

    at::Tensor moveTensor(const at::Tensor& tensor) {
        if (!tensor.defined() || !tensor.has_storage())
            return m_placement.place(tensor);
        const auto identity = c10::str(tensor.const_data_ptr(), tensor.sizes(), tensor.strides(), tensor.scalar_type());
        auto& [original, moved] = m_moved[identity];
        if (!moved.defined()) {
            original = tensor; // kept alive, so that no other tensor can reuse its address
            moved = m_placement.place(tensor);
        }
        return moved;
    }

    const Placement& m_placement;
    std::unordered_set<const void*> m_visited;
    std::unordered_map<std::string, std::pair<at::Tensor, at::Tensor>> m_moved;
};

/// Like toIValue, but it also knows `torch.device("cpu")`, which is compiled as a call.
std::optional<c10::IValue> constantValue(jit::Value* value) {
    if (value->node()->kind() != c10::aten::device)
        return value->type()->kind() == c10::FunctionType::Kind ? std::nullopt : jit::toIValue(value);
    const auto name = value->node()->inputs().size() == 1 ? jit::toIValue(value->node()->input()) : std::nullopt;
    return name && name->isString() ? std::optional<c10::IValue>(c10::Device(name->toStringRef())) : std::nullopt;
}

/// A trace does its arithmetic on sizes with scalar tensors, which must stay exact and stay on the host.
bool computesASize(const jit::Node* node, const std::unordered_set<const jit::Node*>& sizeNodes) {
    if (node->kind() == c10::prim::NumToTensor)
        return true;
    bool usesASize = false;
    for (const jit::Value* input : node->inputs()) {
        if (input->type()->kind() != c10::TensorType::Kind)
            continue;
        const jit::Node* source = input->node();
        if (sizeNodes.contains(source))
            usesASize = true;
        else if (source->kind() != c10::prim::Constant || source->t(c10::attr::value).dim() != 0)
            return false;
    }
    return usesASize && node->kind().is_aten();
}

/// `x.cpu()` or `x.to("cpu")` in scripted code. A trace writes both with a dtype, just as it writes `x.to(y.device)`.
bool isOwnMoveToHost(jit::Node* node) {
    if (node->kind() == c10::Symbol::aten("cpu"))
        return true;
    if (node->kind() != c10::aten::to || node->schema().overload_name() != "prim_Device")
        return false;
    const auto device = constantValue(node->input(1));
    return device && device->isDevice() && device->toDevice().is_cpu() && node->input(2)->mustBeNone();
}

jit::Value* insertMoveToHost(jit::Graph& graph, jit::Value* tensor) {
    return graph.insert(c10::Symbol::fromQualString("layerscope::cpu"), {tensor});
}

void adaptConstants(jit::Graph& graph, jit::Node* node, const Placement& placement) {
    const c10::FunctionSchema* schema = node->maybeSchema();
    if (!schema || schema->arguments().size() != node->inputs().size())
        return;
    const auto inputs = node->inputs();
    const bool makesOrTakesTensors =
        std::any_of(node->outputs().begin(), node->outputs().end(),
                    [](const jit::Value* output) { return output->type()->kind() == c10::TensorType::Kind; });
    for (std::size_t i = 0; makesOrTakesTensors && i < inputs.size(); ++i) {
        const auto constant = constantValue(node->input(i));
        if (!constant || constant->isPtrType() || constant->isTensor())
            continue;
        if (const c10::IValue adapted = placement.adapt(*constant, *schema, schema->arguments()[i]);
            adapted != *constant)
            node->replaceInput(i, graph.insertConstant(adapted));
    }
}

void placeNode(jit::Graph& graph, jit::Node* node, const Placement& placement) {
    const jit::WithInsertPoint before(node);
    jit::Value* replacement = nullptr;
    if (isOwnMoveToHost(node))
        replacement = insertMoveToHost(graph, node->input(0));
    else if (node->kind() == c10::Symbol::aten("cuda"))
        replacement = graph.insert(c10::aten::to, {node->input(0), c10::IValue(placement.device())});
    else if (node->kind() == c10::aten::_pack_padded_sequence && !placement.device().is_cpu())
        node->replaceInput(1, insertMoveToHost(graph, node->input(1))); // lengths must be on the host
    else
        adaptConstants(graph, node, placement);
    if (replacement) {
        node->output()->replaceAllUsesWith(replacement);
        node->destroy();
    }
}

} // namespace

void placeScript(const c10::IValue& module, jit::Graph& graph, const Placement& placement) {
    TensorMover mover(placement);
    mover.move(module);
    std::unordered_set<const jit::Node*> sizeNodes;
    for (jit::Node* node : allNodes(graph.block())) {
        if (node->kind() != c10::prim::Constant) {
            if (computesASize(node, sizeNodes))
                sizeNodes.insert(node);
            else
                placeNode(graph, node, placement);
        } else if (node->output()->type()->kind() == c10::TensorType::Kind) {
            // A scalar tensor on the host mixes with any device and dtype, as the Python number it stands for did.
            if (node->t(c10::attr::value).dim() > 0) {
                node->t_(c10::attr::value, mover.move(node->t(c10::attr::value)).toTensor());
                node->output()->setType(c10::TensorType::get());
            }
        } else if (node->hasAttribute(c10::attr::value) && node->kindOf(c10::attr::value) == jit::AttributeKind::ival) {
            node->ival_(c10::attr::value, mover.move(node->ival(c10::attr::value)));
        }
    }
}

} // namespace layerscope
