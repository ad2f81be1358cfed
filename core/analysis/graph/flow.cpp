#include "core/analysis/graph/flow.h"

#include "core/analysis/costs/dataflow.h"
#include "core/base/text.h"

#include <algorithm>
#include <unordered_map>

namespace layerscope {
namespace {

std::size_t fingerprintOf(const Operation& operation) {
    std::size_t hash = std::hash<std::string>()(operation.name);
    const auto addShapes = [&hash](const std::vector<TensorUse>& tensors) {
        for (const TensorUse& tensor : tensors) {
            hash = hashedWith(hash, static_cast<std::size_t>(tensor.spec.dtype));
            for (const std::int64_t size : tensor.spec.shape)
                hash = hashedWith(hash, size);
        }
    };
    for (const Argument& argument : operation.arguments) {
        addShapes(argument.tensors);
        for (const double number : argument.numbers)
            hash = hashedWith(hash, std::hash<double>()(number));
    }
    addShapes(operation.outputs);
    return hash;
}

class FlowBuilder {
public:
    explicit FlowBuilder(const OperatorLog& operatorLog) : m_operatorLog(operatorLog), m_dataflow(operatorLog) {}

    std::vector<Flow::Step> steps() {
        addInputs();
        for (const Operation& operation : m_operatorLog.operations) {
            if (isStep(operation))
                addOperator(operation);
        }
        addOutputs();
        return std::move(m_steps);
    }

private:
    bool isStep(const Operation& operation) const {
        return operation.depth == 0 && operation.phase == Phase::Forward && m_operatorLog.calls.has(operation.call) &&
               !m_dataflow.computesSizes(operation) &&
               std::ranges::any_of(operation.outputs, [](const TensorUse& output) { return !output.weight; });
    }

    std::vector<const TensorUse*> dataReadBy(const Operation& operation) const {
        std::vector<const TensorUse*> read;
        for (const Argument& argument : operation.arguments) {
            for (const TensorUse& use : argument.tensors) {
                if (!use.weight && m_dataflow.isData(use))
                    read.push_back(&use);
            }
        }
        return read;
    }

    void addInput(const TensorUse& input, const std::string& name) {
        if (m_producers.emplace(input.id, static_cast<int>(m_steps.size())).second)
            m_steps.push_back({.kind = Flow::Kind::Input, .name = name.empty() ? "input" : name});
    }

    /// What the steps read and none of them has made. In training that is a batch, which the operator log does not
    /// list.
    std::vector<const TensorUse*> readFromOutside() const {
        std::vector<const TensorUse*> found;
        std::unordered_set<std::int64_t> known;
        for (const Operation& operation : m_operatorLog.operations) {
            if (!isStep(operation))
                continue;
            for (const TensorUse* use : dataReadBy(operation)) {
                if (known.insert(use->id).second)
                    found.push_back(use);
            }
            for (const TensorUse& output : operation.outputs)
                known.insert(output.id);
        }
        return found;
    }

    void addInputs() {
        std::vector<std::string> names;
        for (const InputSpec& input : m_operatorLog.conditions.inputs) {
            if (input.kind == InputKind::Tensor)
                names.push_back(input.name);
        }
        const auto read = readFromOutside();
        const auto isListed = [this](const TensorUse* use) {
            return std::ranges::count(m_operatorLog.inputs, use->id, &TensorUse::id) > 0;
        };
        if (read.empty() || std::ranges::any_of(read, isListed)) {
            for (std::size_t place = 0; place < m_operatorLog.inputs.size(); ++place)
                addInput(m_operatorLog.inputs[place], names.size() == m_operatorLog.inputs.size() ? names[place] : "");
        } else {
            for (const TensorUse* use : read)
                addInput(*use, names.size() == 1 && read.size() == 1 ? names[0] : "");
        }
    }

    /// Where the operator log does not list them, they are what the loss reads.
    void addOutputs() {
        const std::size_t before = m_steps.size();
        const auto add = [this](const TensorUse& output) {
            Flow::Step step{.kind = Flow::Kind::Output, .name = "output"};
            read(output, step);
            if (!step.sources.empty())
                m_steps.push_back(std::move(step));
        };
        std::ranges::for_each(m_operatorLog.outputs, add);
        if (m_steps.size() > before)
            return;
        std::unordered_set<std::int64_t> added;
        for (const Operation& operation : m_operatorLog.operations) {
            if (operation.depth > 0 || operation.phase != Phase::Forward || operation.call)
                continue;
            for (const TensorUse* use : dataReadBy(operation)) {
                const auto producer = m_producers.find(use->id);
                if (producer != m_producers.end() && m_steps[producer->second].call && added.insert(use->id).second)
                    add(*use);
            }
        }
    }

    void read(const TensorUse& use, Flow::Step& step) const {
        if (const auto producer = m_producers.find(use.id); producer != m_producers.end())
            step.sources.push_back({producer->second, use.id, use.spec});
    }

    void addOperator(const Operation& operation) {
        const auto place = static_cast<int>(m_steps.size());
        Flow::Step step{.name = shortOperatorName(operation.name), .call = operation.call};
        step.fingerprint = fingerprintOf(operation);
        const auto inputs = dataReadBy(operation);
        for (const TensorUse* use : inputs)
            read(*use, step);
        const bool writes = operation.traits.inPlace;
        step.isView = !writes && operation.outputs.size() == 1 && !operation.outputs[0].fresh && inputs.size() == 1;
        for (const TensorUse& output : operation.outputs) {
            m_producers[output.id] = place;
            if (!output.fresh && !inputs.empty() && inputs[0]->id < output.id)
                m_viewed[output.id] = inputs[0]->id;
        }
        // After x[:, :3] = y, whatever reads x depends on y.
        for (auto base = writes && !inputs.empty() ? m_viewed.find(inputs[0]->id) : m_viewed.end();
             base != m_viewed.end(); base = m_viewed.find(base->second))
            m_producers[base->second] = place;
        if (writes && !inputs.empty()) // so that a long chain of writes is not walked again and again
            skipInViews(operation, inputs[0]->id);
        m_steps.push_back(std::move(step));
    }

    void skipInViews(const Operation& operation, std::int64_t written) {
        const auto base = m_viewed.find(written);
        const std::optional further = base == m_viewed.end() ? std::nullopt : std::optional(base->second);
        for (const TensorUse& output : operation.outputs) {
            if (further && *further < output.id)
                m_viewed[output.id] = *further;
            else
                m_viewed.erase(output.id);
        }
    }

    const OperatorLog& m_operatorLog;
    const Dataflow m_dataflow;
    std::vector<Flow::Step> m_steps;
    /// For each value, the step that last wrote it.
    std::unordered_map<std::int64_t, int> m_producers;
    /// For each view, the earlier value that it looks at.
    std::unordered_map<std::int64_t, std::int64_t> m_viewed;
};

void addNeighbour(std::vector<Neighbour>& list, const Flow& flow, const RowTree& layers, const Flow::Step& step,
                  const Shape& shape) {
    constexpr std::size_t most = 100;
    Neighbour neighbour{.name = step.name, .shape = shape};
    if (step.call) {
        neighbour.layer = flow.calls[step.call].layer;
        const std::string& path = layers[neighbour.layer].path;
        const RowIndex next(neighbour.layer.place() + 1);
        const bool isParent = path.empty() || (layers.has(next) && layers[next].parent == neighbour.layer);
        neighbour.name = !isParent ? path : path.empty() ? step.name : step.name + " in " + path;
        const CallIndex caller = flow.calls[step.call].caller;
        const Row& around = layers[caller ? flow.calls[caller].layer : topRow];
        if (isBorrowed(layers[neighbour.layer], around)) {
            neighbour.name = layers[neighbour.layer].type + " in " + around.path;
            neighbour.layer = around.layer;
        }
    }
    const auto isSame = [&](const Neighbour& other) { return other.name == neighbour.name && other.shape == shape; };
    if (list.size() < most && std::ranges::none_of(list, isSame))
        list.push_back(std::move(neighbour));
}

} // namespace

std::size_t hashedWith(std::size_t hash, std::size_t more) {
    constexpr std::size_t prime = 0x100000001B3;
    return (hash ^ (hash >> 29) ^ more) * prime + 1;
}

Flow flowOf(const OperatorLog& operatorLog, const RowTree& layers) {
    std::unordered_map<std::string_view, RowIndex> rows;
    for (const Row& row : layers)
        rows.emplace(row.path, row.layer);
    Flow flow{.steps = FlowBuilder(operatorLog).steps()};
    for (const LayerCall& call : operatorLog.calls) {
        const auto row = rows.find(call.path);
        const CallIndex caller = flow.calls.empty() ? CallIndex() : flow.calls.has(call.caller) ? call.caller : topCall;
        flow.calls.push_back({row == rows.end() ? topRow : row->second, caller});
    }
    return flow;
}

Flow withoutViews(const Flow& flow) {
    IndexedList<CallIndex, char> works(flow.calls.size(), 0);
    for (const Flow::Step& step : flow.steps) {
        for (CallIndex call = step.isView ? CallIndex() : step.call; call && !works[call];
             call = flow.calls[call].caller)
            works[call] = 1;
    }
    Flow shortened{.calls = flow.calls};
    std::vector<int> places; // of each step in `shortened`, or of what feeds it; -1 for a view of a constant
    for (Flow::Step step : flow.steps) {
        for (Flow::Source& source : step.sources)
            source.step = places[source.step];
        std::erase_if(step.sources, [](const Flow::Source& source) { return source.step < 0; });
        if (step.isView && works[step.call]) {
            places.push_back(step.sources.empty() ? -1 : step.sources[0].step);
        } else {
            places.push_back(static_cast<int>(shortened.steps.size()));
            shortened.steps.push_back(std::move(step));
        }
    }
    return shortened;
}

bool isBorrowed(const Row& layer, const Row& caller) {
    return !caller.path.empty() && !isWithin(layer.path, caller.path) && !layer.type.empty() && layer.sizes &&
           layer.sizes->params == 0;
}

Neighbours neighboursOf(const Flow& flow, const RowTree& layers, RowIndex layer) {
    IndexedList<CallIndex, char> inLayer;
    for (const Flow::Call& call : flow.calls) {
        const Row& called = layers[call.layer];
        const bool isLent =
            call.caller && call.layer != layer && isBorrowed(called, layers[flow.calls[call.caller].layer]);
        inLayer.push_back(static_cast<char>((isWithin(called.path, layers[layer].path) && !isLent) ||
                                            (call.caller && inLayer[call.caller])));
    }
    const auto isInside = [&](const Flow::Step& step) { return step.call && inLayer[step.call]; };
    Neighbours found;
    for (const Flow::Step& step : flow.steps) {
        for (const Flow::Source& source : step.sources) {
            const Flow::Step& from = flow.steps[source.step];
            if (isInside(step) && !isInside(from))
                addNeighbour(found.feeding, flow, layers, from, source.spec.shape);
            else if (isInside(from) && !isInside(step))
                addNeighbour(found.fed, flow, layers, step, source.spec.shape);
        }
    }
    return found;
}

} // namespace layerscope
