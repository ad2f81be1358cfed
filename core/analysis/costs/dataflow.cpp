#include "core/analysis/costs/dataflow.h"

#include <algorithm>
#include <map>

namespace layerscope {
namespace {

template <typename Predicate>
bool anyInput(const Operation& operation, Predicate predicate) {
    return std::any_of(operation.arguments.begin(), operation.arguments.end(), [&](const Argument& argument) {
        return std::any_of(argument.tensors.begin(), argument.tensors.end(), predicate);
    });
}

class BoundaryFinder {
public:
    explicit BoundaryFinder(const OperatorLog& operatorLog)
        : m_calls(operatorLog.calls), m_crossings(operatorLog.calls.size()) {}

    void produce(const Operation& operation) {
        for (const auto& output : operation.outputs)
            m_producers[output.id] = std::max(operation.call, topCall);
        for (CallIndex call = operation.call; call > topCall && !operation.outputs.empty();
             call = m_calls.at(call).caller)
            m_crossings[call].last = &operation.outputs.front();
    }

    /// Climbs from the producer and from the consumer to the call that holds both. A caller precedes its callees.
    void consume(const TensorUse& use, CallIndex consumer) {
        const auto known = m_producers.find(use.id);
        CallIndex producer = known == m_producers.end() ? topCall : known->second;
        while (producer != consumer) {
            if (producer > consumer) {
                m_crossings.at(producer).outputs.emplace(use.id, &use);
                producer = m_calls[producer].caller;
            } else {
                Crossings& crossings = m_crossings.at(consumer);
                if (crossings.inputIds.insert(use.id).second)
                    crossings.inputs.push_back(use.spec);
                consumer = m_calls[consumer].caller;
            }
        }
    }

    CallShapes shapes(std::size_t call) const {
        const Crossings& crossings = m_crossings[call];
        CallShapes shapes{.inputs = crossings.inputs};
        for (const auto& [id, use] : crossings.outputs)
            shapes.outputs.push_back(use->spec);
        if (shapes.outputs.empty() && crossings.last) // nothing used its result
            shapes.outputs.push_back(crossings.last->spec);
        return shapes;
    }

private:
    struct Crossings {
        std::vector<TensorSpec> inputs;
        std::unordered_set<std::int64_t> inputIds;
        /// By value id, which is the order in which they were produced.
        std::map<std::int64_t, const TensorUse*> outputs;
        const TensorUse* last = nullptr;
    };

    const Calls& m_calls;
    IndexedList<CallIndex, Crossings> m_crossings;
    std::unordered_map<std::int64_t, CallIndex> m_producers;
};

} // namespace

Dataflow::Dataflow(const OperatorLog& operatorLog)
    : m_ranOnHost(operatorLog.conditions.device.kind == DeviceKind::Cpu) {
    for (const auto& input : operatorLog.inputs)
        m_dataScalars.insert(input.id);
    for (const auto& operation : operatorLog.operations) {
        if (operation.depth > 0)
            continue;
        const bool fromData = anyInput(operation, [this](const TensorUse& use) { return isData(use); });
        const bool onHost =
            operation.name == "layerscope::cpu" ||
            (fromData && !anyInput(operation, [this](const TensorUse& use) { return isOnDevice(use); }));
        for (const auto& output : operation.outputs) {
            if (fromData && output.spec.shape.empty())
                m_dataScalars.insert(output.id);
            if (onHost)
                m_movedToHost.insert(output.id);
        }
    }
}

bool Dataflow::computesSizes(const Operation& operation) const {
    const auto data = [this](const TensorUse& use) { return isData(use); };
    return !anyInput(operation, data) && std::none_of(operation.outputs.begin(), operation.outputs.end(), data);
}

bool Dataflow::isOnDevice(const TensorUse& use) const {
    return m_ranOnHost ? isData(use) && !m_movedToHost.contains(use.id) : !use.onHost;
}

std::vector<CallShapes> callShapes(const OperatorLog& operatorLog, const Dataflow& dataflow) {
    BoundaryFinder finder(operatorLog);
    for (const auto& operation : operatorLog.operations) {
        if (operation.depth > 0 || operation.phase != Phase::Forward || dataflow.computesSizes(operation))
            continue;
        for (const auto& argument : operation.arguments) {
            for (const auto& use : argument.tensors) {
                if (!use.weight && dataflow.isData(use))
                    finder.consume(use, std::max(operation.call, topCall));
            }
        }
        finder.produce(operation);
    }
    for (const auto& output : operatorLog.outputs)
        finder.consume(output, topCall);

    std::vector<CallShapes> shapes(1);
    for (const auto& input : operatorLog.inputs)
        shapes[0].inputs.push_back(input.spec);
    for (const auto& output : operatorLog.outputs)
        shapes[0].outputs.push_back(output.spec);
    for (std::size_t call = 1; call < operatorLog.calls.size(); ++call)
        shapes.push_back(finder.shapes(call));
    return shapes;
}

} // namespace layerscope
