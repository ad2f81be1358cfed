#include "core/engine/measure/recorder.h"

#include "core/base/error.h"
#include "core/engine/runtime/operator_observer.h"
#include "core/engine/runtime/tensors.h"

#include <ATen/SparseCsrTensorImpl.h>
#include <ATen/SparseTensorImpl.h>
#include <ATen/core/class_type.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/core/function.h>

namespace layerscope {
namespace {

/// Keeps a loop that never ends from filling the machine's memory before the time limit stops it.
constexpr std::size_t mostOperations = 1'000'000;

/// The values and the indices of a sparse tensor, taken without calling an operator; nothing for any other.
std::vector<at::Tensor> sparseParts(const at::Tensor& tensor) {
    if (const auto* coo = dynamic_cast<const at::SparseTensorImpl*>(tensor.unsafeGetTensorImpl()))
        return {coo->values(), coo->indices()};
    if (const auto* csr = dynamic_cast<const at::SparseCsrTensorImpl*>(tensor.unsafeGetTensorImpl()))
        return {csr->values(), csr->plain_indices(), csr->compressed_indices()};
    return {};
}

/// Equal for a tensor and its views.
const void* memoryOf(const at::Tensor& tensor) {
    if (tensor.has_storage())
        return tensor.storage().unsafeGetStorageImpl();
    return tensor.unsafeGetTensorImpl();
}

std::int64_t distinctBytes(const at::Tensor& tensor, const TensorSpec& spec) {
    std::int64_t elements = 1;
    const bool strided = tensor.layout() == c10::kStrided && !tensor.is_nested();
    for (std::int64_t i = 0; i < std::ssize(spec.shape); ++i)
        elements *= strided && tensor.stride(i) == 0 ? std::min<std::int64_t>(spec.shape[i], 1) : spec.shape[i];
    return elements * static_cast<std::int64_t>(tensor.itemsize());
}

std::optional<MemoryOrder> layoutOf(const at::Tensor& tensor) {
    if (tensor.layout() != c10::kStrided || tensor.is_nested() || tensor.is_contiguous())
        return std::nullopt;
    if (tensor.is_contiguous(at::MemoryFormat::ChannelsLast) || tensor.is_contiguous(at::MemoryFormat::ChannelsLast3d))
        return MemoryOrder::ChannelsLast;
    return tensor.stride(-1) <= 1 ? MemoryOrder::Rows : MemoryOrder::Transposed;
}

OperatorTraits traitsOf(const c10::OperatorHandle& handle) {
    const auto& schema = handle.schema();
    const bool aliases = std::any_of(schema.returns().begin(), schema.returns().end(), [](const c10::Argument& result) {
        return result.alias_info() && !result.alias_info()->isWrite();
    });
    const bool view = aliases || handle.hasTag(at::Tag::inplace_view);
    // A custom operator with one kernel for every device is registered as composite, whatever its kernel does.
    const bool builtIn = schema.name().starts_with("aten::") || schema.name().starts_with("layerscope::");
    return {.composite = builtIn && handle.hasKernelForDispatchKey(c10::DispatchKey::CompositeImplicitAutograd) &&
                         !handle.hasKernelForDispatchKey(c10::DispatchKey::CPU),
            .pointwise = handle.hasTag(at::Tag::pointwise),
            .view = view,
            .inPlace = schema.is_mutable() && !view};
}

/// A quantized operator takes its weight and bias packed in an object.
std::vector<at::Tensor> unpackedWeights(const c10::IValue& packed) {
    torch::jit::Function* unpack = packed.toObjectRef().type()->findMethod("unpack");
    if (!unpack || !packed.isCustomClass())
        return {};
    try {
        return tensorsIn((*unpack)({packed}));
    } catch (const c10::Error&) {
        return {}; // the operator is then listed as uncounted
    }
}

/// Views and allocations inside another operator are most of a raw operator log, and say nothing.
bool isNoise(const Operation& operation) {
    return operation.depth > 0 && (operation.traits.view || operation.name.starts_with("aten::empty"));
}

} // namespace

Recorder::Recorder(Program& program, c10::Device device) : m_program(program), m_gauge(device) {
    for (const auto& weight : program.weights())
        m_weightMemory.insert(memoryOf(weight));
}

c10::IValue Recorder::record(const std::vector<Input>& inputs, OperatorLog& operatorLog) {
    const auto describeAll = [&](const c10::IValue& value, std::vector<TensorUse>& uses) {
        for (const auto& tensor : tensorsIn(value)) {
            uses.push_back(describe(tensor));
            uses.back().id = idOf(tensor);
        }
    };
    for (const auto& input : inputs)
        describeAll(input.value, operatorLog.inputs);
    auto arguments = m_program.arguments(inputs);
    c10::IValue output;
    observe([&](LayerStack& layers) { output = m_program.run(std::move(arguments), &layers); }, operatorLog);
    describeAll(output, operatorLog.outputs);
    return output;
}

void Recorder::recordStep(const std::function<void(LayerStack&)>& step, LifetimeTracker& lifetimes,
                          OperatorLog& operatorLog) {
    m_lifetimes = &lifetimes;
    observe(step, operatorLog);
}

void Recorder::observe(const std::function<void(LayerStack&)>& pass, OperatorLog& operatorLog) {
    {
        const OperatorObservation observation(*this, /*withValues=*/true);
        pass(m_layers);
    }
    if (m_overflowed)
        throw Error("One pass runs more than a million operators, too many to record. Try a shorter input.");
    operatorLog.calls = m_layers.calls();
    operatorLog.operations = std::move(m_operations);
}

void Recorder::start(const at::RecordFunction& function) {
    if (m_describing)
        return;
    if (function.scope() == at::RecordScope::BACKWARD_FUNCTION) {
        if (m_lifetimes)
            m_lifetimes->noticeFrees(m_layers.currentCall()); // the previous node has freed its saved tensors
        m_layers.followGradient(function.seqNr());
    }
    m_overflowed |= m_operations.size() >= mostOperations;
    OpenOperation open{.declaration = m_overflowed ? nullptr : declarationOf(function), .index = m_operations.size()};
    if (const Declaration* declared = open.declaration) {
        Operation operation{.name = declared->name,
                            .depth = m_depth,
                            .call = m_layers.currentCall(),
                            .phase = m_layers.phase(),
                            .traits = declared->traits};
        // On a boxed call inputs() is the interpreter's whole stack.
        const auto inputs = function.inputs();
        const std::size_t count = std::min(inputs.size(), declared->arguments.size());
        for (std::size_t i = 0; i < count; ++i) {
            Argument argument = describeArgument(declared->arguments[i], inputs[inputs.size() - count + i], open);
            if (!argument.tensors.empty() || !argument.numbers.empty())
                operation.arguments.push_back(std::move(argument));
        }
        m_operations.push_back(std::move(operation));
        if (m_depth++ == 0) {
            if (m_lifetimes)
                m_lifetimes->beginOperation(m_layers.currentCall());
            m_gauge.resetPeak();
        }
    }
    m_open.push_back(std::move(open));
}

void Recorder::end(const at::RecordFunction& function) {
    if (m_describing || m_open.empty())
        return;
    OpenOperation open = std::move(m_open.back());
    m_open.pop_back();
    if (!open.declaration)
        return;
    const bool outermost = --m_depth == 0;
    Operation& operation = m_operations[open.index];
    if (std::uncaught_exceptions() > 0) {
        if (outermost)
            m_failed = operation;
        return;
    }
    if (isNoise(operation) && open.index + 1 == m_operations.size()) {
        m_operations.pop_back();
        return;
    }
    // An optimizer's operator takes and returns every parameter at once.
    std::sort(open.inputMemory.begin(), open.inputMemory.end());
    const auto& outputs = function.outputs();
    for (std::size_t i = outputs.size() - std::min(outputs.size(), open.declaration->returns); i < outputs.size();
         ++i) {
        for (const auto& tensor : tensorsIn(outputs[i])) {
            if (m_lifetimes)
                m_lifetimes->track(tensor);
            TensorUse use = describe(tensor);
            use.fresh = !std::binary_search(open.inputMemory.begin(), open.inputMemory.end(), memoryOf(tensor));
            use.id = outermost ? renew(tensor) : 0;
            operation.outputs.push_back(std::move(use));
        }
    }
    if (outermost)
        operation.peakBytes = m_gauge.peakBytes();
}

const Recorder::Declaration* Recorder::declarationOf(const at::RecordFunction& function) {
    const auto name = function.operator_name();
    if (!name)
        return nullptr;
    if (const auto known = m_declarations.find(function.name()); known != m_declarations.end())
        return &known->second;
    const auto handle = c10::Dispatcher::singleton().findSchema(*name);
    if (!handle)
        return nullptr;
    Declaration declared{.name = name->name, .returns = handle->schema().returns().size(), .traits = traitsOf(*handle)};
    for (const auto& argument : handle->schema().arguments())
        declared.arguments.push_back(argument.name());
    return &m_declarations.emplace(function.name(), std::move(declared)).first->second;
}

Argument Recorder::describeArgument(const std::string& name, const c10::IValue& value, OpenOperation& open) {
    Argument argument{.name = name};
    if (value.isObject()) {
        m_describing = true;
        for (const auto& tensor : unpackedWeights(value)) {
            argument.tensors.push_back(describe(tensor));
            argument.tensors.back().weight = true;
        }
        m_describing = false;
        return argument;
    }
    for (const auto& tensor : tensorsIn(value)) {
        argument.tensors.push_back(describe(tensor));
        argument.tensors.back().id = m_depth == 0 ? idOf(tensor) : 0;
        open.inputMemory.push_back(memoryOf(tensor));
        if (tensor.has_storage())
            open.inputStorages.push_back(tensor.storage().getWeakStorageImpl());
    }
    for (const auto& item : value.isList() ? value.toListRef() : c10::ArrayRef(value)) {
        if (item.isInt() || item.isDouble() || item.isBool())
            argument.numbers.push_back(item.toScalar().toDouble());
    }
    return argument;
}

TensorUse Recorder::describe(const at::Tensor& tensor) const {
    TensorUse use{
        .spec = specOf(tensor), .weight = m_weightMemory.contains(memoryOf(tensor)), .onHost = tensor.is_cpu()};
    use.bytes = distinctBytes(tensor, use.spec);
    use.layout = layoutOf(tensor);
    if (const auto parts = tensor.layout() == c10::kStrided ? std::vector<at::Tensor>() : sparseParts(tensor);
        !parts.empty()) {
        use.sparseValues = parts[0].numel();
        use.bytes = 0;
        for (const at::Tensor& part : parts)
            use.bytes += part.numel() * static_cast<std::int64_t>(part.itemsize());
    }
    return use;
}

std::int64_t Recorder::idOf(const at::Tensor& tensor) {
    const auto known = m_ids.find(tensor.unsafeGetTensorImpl());
    return known == m_ids.end() ? renew(tensor) : known->second.second;
}

std::int64_t Recorder::renew(const at::Tensor& tensor) {
    if (m_overflowed)
        return 0;
    m_ids.insert_or_assign(tensor.unsafeGetTensorImpl(), std::pair(WeakTensor(tensor.getIntrusivePtr()), ++m_lastId));
    return m_lastId;
}

} // namespace layerscope
