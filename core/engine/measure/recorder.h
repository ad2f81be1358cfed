// Records the operators of one pass, from metadata alone: it reads no values and copies nothing to the host.
#pragma once

#include "core/engine/measure/lifetime_tracker.h"
#include "core/engine/program/program.h"
#include "core/engine/runtime/memory_gauge.h"

#include <ATen/record_function.h>

#include <unordered_set>

namespace layerscope {

class Recorder {
public:
    Recorder(Program& program, c10::Device device);

    /// Runs one pass, fills in the operator log's calls, operations, inputs and outputs, and returns the model's
    /// output.
    c10::IValue record(const std::vector<Input>& inputs, OperatorLog& operatorLog);

    /// Runs a training step, whose backward pass must run on this thread, and fills in the operator log's calls and
    /// operations.
    void recordStep(const std::function<void(LayerStack&)>& step, LifetimeTracker& lifetimes, OperatorLog& operatorLog);

    /// After record() has thrown: the layer that it was in, and the operator that failed, if one did.
    Place place() const { return m_layers.place(); }
    const std::optional<Operation>& failedOperation() const { return m_failed; }

    void start(const at::RecordFunction& function);
    void end(const at::RecordFunction& function);

private:
    struct Declaration {
        std::string name;
        std::vector<std::string> arguments;
        std::size_t returns = 0;
        OperatorTraits traits;
    };

    struct OpenOperation {
        /// Null for a range that is not recorded.
        const Declaration* declaration = nullptr;
        std::size_t index = 0;
        std::vector<const void*> inputMemory;
        /// A boxed call may free its inputs before it makes its output, which must not get the address of one.
        std::vector<c10::weak_intrusive_ptr<c10::StorageImpl>> inputStorages;
    };

    using WeakTensor = c10::weak_intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>;

    void observe(const std::function<void(LayerStack&)>& pass, OperatorLog& operatorLog);
    const Declaration* declarationOf(const at::RecordFunction& function);
    Argument describeArgument(const std::string& name, const c10::IValue& value, OpenOperation& open);
    TensorUse describe(const at::Tensor& tensor) const;
    std::int64_t idOf(const at::Tensor& tensor);
    std::int64_t renew(const at::Tensor& tensor);

    Program& m_program;
    MemoryGauge m_gauge;
    LayerStack m_layers;
    LifetimeTracker* m_lifetimes = nullptr;
    std::unordered_set<const void*> m_weightMemory;
    /// By the address of an operator's name, which is in its schema and so differs between overloads.
    std::unordered_map<const char*, Declaration> m_declarations;
    /// The weak reference frees the tensor's memory as usual, but keeps its address from being used again.
    std::unordered_map<const void*, std::pair<WeakTensor, std::int64_t>> m_ids;
    std::int64_t m_lastId = 0;
    std::vector<Operation> m_operations;
    std::vector<OpenOperation> m_open;
    int m_depth = 0;
    bool m_describing = false;
    bool m_overflowed = false;
    std::optional<Operation> m_failed;
};

} // namespace layerscope
