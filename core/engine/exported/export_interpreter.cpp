#include "core/engine/exported/export_interpreter.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/engine/exported/export_subgraphs.h"
#include "core/engine/exported/symbolic_arithmetic.h"
#include "core/engine/runtime/operator_library.h"

#include <ATen/InferSize.h>
#include <ATen/TensorUtils.h>
#include <torch/csrc/jit/runtime/operator.h>

namespace layerscope {
namespace {

using Kind = ExportValue::Kind;

/// From "torch.ops.aten.conv2d.default".
std::shared_ptr<torch::jit::Operator> findOperator(const std::string& target, const std::string& file) {
    const auto parts = split(target, '.');
    if (parts.size() != 5 || !target.starts_with("torch.ops."))
        throw Error({NoticeCode::NeedsPython,
                     fileName(file) + " calls the Python function " + target + ", which cannot run outside Python."});
    const std::string name = std::string(parts[2]) + "::" + std::string(parts[3]);
    if (auto found = torch::jit::findOperatorFor({name, parts[4] == "default" ? "" : std::string(parts[4])}))
        return found;
    throw missingOperator(file, name);
}

/// An export holds a view wherever the layout on its own device allowed one. Another device's may need a copy.
void viewOrCopy(const torch::jit::Operation& view, ExportInterpreter::Values& values) {
    const at::Tensor& tensor = values.at(0).toTensor();
    const auto sizes = values.at(1).toIntVector();
    if (tensor.is_contiguous() ||
        at::detail::computeStride(tensor.sizes(), tensor.strides(), at::infer_size(sizes, tensor.numel())))
        torch::jit::Operation{view}(values);
    else
        values = {tensor.reshape(sizes)};
}

/// For linear(input, weight, bias) and addmm(bias, input, weight).
ExportInterpreter::Kernel replaceable(ExportInterpreter::Kernel plain, bool isAddmm,
                                      const Interventions& interventions) {
    return
        [plain = std::move(plain), isAddmm, &interventions](ExportInterpreter::Values& values, ScopeFollower& scopes) {
            const auto operand = [&](std::size_t place) {
                return values[isAddmm ? (place + 1) % 3 : place].toOptional<at::Tensor>().value_or(at::Tensor());
            };
            if (at::Tensor result =
                    interventions.linear ? interventions.linear(operand(0), operand(1), operand(2)) : at::Tensor();
                result.defined())
                values = {std::move(result)};
            else
                plain(values, scopes);
        };
}

void store(c10::IValue value, const std::vector<int>& slots, std::size_t& next, Frame& frame) {
    if (value.isList()) {
        for (const auto& item : value.toListRef())
            store(item, slots, next, frame);
        return;
    }
    if (next < slots.size() && slots[next] >= 0)
        frame[slots[next]] = std::move(value);
    ++next;
}

/// Going backwards, the first read of a slot is its last use.
void markLastUses(std::vector<Operand>& operands, std::vector<bool>& readLater) {
    for (auto operand = operands.rbegin(); operand != operands.rend(); ++operand) {
        markLastUses(operand->items, readLater);
        if (operand->slot >= 0) {
            operand->lastUse = !readLater[operand->slot];
            readLater[operand->slot] = true;
        }
    }
}

} // namespace

void ScopeFollower::moveTo(const std::vector<ExportScope>& scopes) {
    if (!m_layers || scopes.empty())
        return;
    const std::size_t first = scopes[0].path.empty() ? 1 : 0; // the whole model is always open
    std::size_t shared = 0;
    while (shared < m_open.size() && first + shared < scopes.size() &&
           m_open[shared]->key == scopes[first + shared].key)
        ++shared;
    leaveTo(shared);
    for (std::size_t i = first + shared; i < scopes.size(); ++i) {
        m_open.push_back(&scopes[i]);
        m_layers->enter(scopes[i].path);
    }
}

void ScopeFollower::leaveTo(std::size_t depth) {
    for (; m_open.size() > depth; m_open.pop_back())
        m_layers->leave();
}

ExportInterpreter::ExportInterpreter(const ExportGraph& graph, const Placement& placement, const std::string& file) {
    for (const auto& input : graph.inputs)
        define(input, m_inputSlots);
    for (const auto& node : graph.nodes) {
        // This assertion would demand the device and dtype that the model was exported with.
        if (node.target == "torch.ops.aten._assert_tensor_metadata.default")
            continue;
        m_steps.push_back(compile(node, placement, file));
        for (const auto& result : node.results)
            define(result, m_steps.back().resultSlots);
    }
    for (const auto& output : graph.outputs)
        m_outputs.push_back(makeOperand(output, nullptr, m_slotByName));
    findLastUses();
}

void ExportInterpreter::define(const ExportValue& value, std::vector<int>& slots) {
    if (value.kind == Kind::List) {
        for (const auto& item : value.items)
            define(item, slots);
    } else {
        slots.push_back(value.kind == Kind::Reference ? m_slotByName[value.text] = m_slotCount++ : -1);
    }
}

ExportInterpreter::Step ExportInterpreter::compile(const ExportNode& node, const Placement& placement,
                                                   const std::string& file) const {
    Step step{.node = &node};
    if (auto function = symbolicFunction(node.target)) {
        step.kernel = [function = std::move(function)](Values& values, ScopeFollower&) { values = {function(values)}; };
        step.entersScopes = false;
    } else if (node.target.starts_with("torch.ops.higher_order.")) {
        step.kernel = subgraphKernel(node, placement, file);
        step.entersScopes = !lastName(node.target).starts_with("wrap_with");
    } else {
        const auto found = findOperator(node.target, file);
        step.kernel = [call = found->getOperation()](Values& values, ScopeFollower&) mutable { call(values); };
        if (node.target == "torch.ops.aten.view.default")
            step.kernel = [view = found->getOperation()](Values& values, ScopeFollower&) { viewOrCopy(view, values); };
        if (isOneOf(node.target, "torch.ops.aten.linear.default torch.ops.aten.addmm.default"))
            step.kernel =
                replaceable(std::move(step.kernel), contains(node.target, "addmm"), placement.interventions());
        step.operands = makeOperands(node, found->schema(), m_slotByName, placement);
        step.entersScopes = !found->schema().name().starts_with("aten::sym_");
        return step;
    }
    for (const auto& [name, value] : node.arguments) {
        if (value.kind != Kind::Graph)
            step.operands.push_back(makeOperand(value, nullptr, m_slotByName));
    }
    return step;
}

void ExportInterpreter::findLastUses() {
    std::vector<bool> readLater(m_slotCount);
    markLastUses(m_outputs, readLater);
    for (auto step = m_steps.rbegin(); step != m_steps.rend(); ++step) {
        for (int& slot : step->resultSlots) {
            if (slot >= 0 && !readLater[slot])
                slot = -1;
        }
        markLastUses(step->operands, readLater);
    }
}

ExportInterpreter::Values ExportInterpreter::run(Values inputs, ScopeFollower& scopes) const {
    Frame frame(m_slotCount);
    Values values = std::move(inputs);
    const auto storeAll = [&](const std::vector<int>& slots) {
        std::size_t count = 0;
        for (auto& value : values)
            store(std::move(value), slots, count, frame);
        values.clear();
        TORCH_CHECK(count == slots.size() || slots.empty(), "The graph was exported for ", slots.size(),
                    " results here, but at this size there are ", count, ".");
    };
    storeAll(m_inputSlots);
    for (const auto& step : m_steps) {
        if (step.entersScopes)
            scopes.moveTo(step.node->scopes);
        for (const auto& operand : step.operands)
            values.push_back(operand.evaluate(frame));
        step.kernel(values, scopes);
        storeAll(step.resultSlots);
    }
    for (const auto& output : m_outputs)
        values.push_back(output.evaluate(frame));
    return values;
}

} // namespace layerscope
