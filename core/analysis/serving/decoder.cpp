#include "core/analysis/serving/decoder.h"

#include "core/analysis/costs/experts.h"
#include "core/analysis/costs/operation_costs.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/model/layers/input_binding.h"

#include <algorithm>
#include <span>

namespace layerscope {
namespace {

std::vector<const TensorUse*> tensorsOf(const Operation& operation) {
    std::vector<const TensorUse*> tensors;
    for (const Argument& argument : operation.arguments) {
        for (const TensorUse& tensor : argument.tensors)
            tensors.push_back(&tensor);
    }
    return tensors;
}

class DecoderReader {
public:
    DecoderReader(const Model& model, const OperatorLog& operatorLog)
        : m_model(model), m_operatorLog(operatorLog), m_windows(model.build.value_or(BuildRecord()).windows) {
        m_decoder.tokens = tokensOf(operatorLog.conditions.inputs).value_or(0);
        const BuildRecord build = model.build.value_or(BuildRecord());
        const Conditions& conditions = operatorLog.conditions;
        m_decoder.kept = build.kept;
        for (KeptTensor& kept : m_decoder.kept) // one that is wider than the model stays so
            kept.dtype = kept.dtype == model.savedPrecision() ? conditions.precision : kept.dtype;
        for (const Shape& state : build.states)
            m_decoder.kept.push_back({state, conditions.precision});
    }

    Decoder read() {
        const Inputs& inputs = m_operatorLog.conditions.inputs;
        if (m_decoder.tokens < 2)
            throw Error("Serving is for language models, and needs an input of two or more tokens.");
        if (std::any_of(inputs.begin(), inputs.end(), [](const auto& it) { return contains(it.name, "decoder"); }))
            throw Error("It has an encoder and a decoder, and serving is forecast only for a decoder alone.");
        const std::vector<CountedOperation> operations = countOperations(m_operatorLog, Dataflow(m_operatorLog));
        const ExpertRouting routing(m_operatorLog, operations);
        for (const CountedOperation& counted : operations) {
            if (const double share = routing.shareOf(*counted.operation); share < 1)
                m_decoder.routedShares[placeOf(*counted.operation)] = share;
            add(routing.routed(counted));
        }
        if ((m_decoder.cached.empty() && m_decoder.kept.empty()) || m_decoder.products.empty())
            throw Error("It has no causal attention, so it keeps no key-value cache. Forecast plain inference.");
        return std::move(m_decoder);
    }

private:
    std::size_t placeOf(const Operation& operation) const {
        return static_cast<std::size_t>(&operation - m_operatorLog.operations.data());
    }

    void add(const CountedOperation& counted) {
        const Operation& operation = *counted.operation;
        const auto operands = tensorsOf(operation);
        if (operands.empty() || operation.outputs.empty())
            return;
        const std::string name = shortOperatorName(operation.name);
        if (operation.traits.view || isOneOf(name, "clone repeat repeat_interleave _unsafe_view"))
            m_sources[operation.outputs[0].id] = operands[0];
        followCopies(counted, name, operands);
        if (name == "embedding" && m_decoder.vocabulary == 0) {
            m_decoder.vocabulary = operands[0]->spec.shape.at(0);
            m_decoder.hiddenSize = operands[0]->spec.shape.at(1);
        }
        if (contains(name, "scaled_dot_product") && operands.size() >= 3)
            addFusedAttention(operation, operands);
        else if (counted.family == Family::MatrixProduct)
            addProduct(counted, operands);
    }

    /// Heads may be repeated before positions or a norm are applied, as in Falcon. A server keeps each only once.
    void followCopies(const CountedOperation& counted, const std::string& name,
                      const std::vector<const TensorUse*>& operands) {
        const Operation& operation = *counted.operation;
        const bool repeats = isOneOf(name, "expand expand_as broadcast_to repeat repeat_interleave tile");
        const bool onlyMoves =
            operation.traits.view || isOneOf(name, "clone _unsafe_view _to_copy to type_as alias_copy");
        if (!repeats && !onlyMoves && name != "cat" && name != "stack" && counted.family != Family::ElementWise &&
            counted.family != Family::Normalisation)
            return;
        const std::int64_t elements = operation.outputs[0].spec.elements();
        std::int64_t fewest = std::numeric_limits<std::int64_t>::max();
        for (const TensorUse* operand : std::span(operands).first(repeats || onlyMoves ? 1 : operands.size())) {
            const std::int64_t own = std::max<std::int64_t>(1, operand->spec.elements());
            if (repeats)
                fewest = copiesIn(*operand) * std::max<std::int64_t>(1, elements / own);
            else if (onlyMoves || name == "cat" || name == "stack" || own >= elements)
                fewest = std::min(fewest, copiesIn(*operand));
        }
        for (const TensorUse& output : operation.outputs)
            m_copies[output.id] = fewest == std::numeric_limits<std::int64_t>::max() ? 1 : fewest;
    }

    std::int64_t copiesIn(const TensorUse& use) const {
        const auto known = m_copies.find(use.id);
        return known == m_copies.end() ? 1 : known->second;
    }

    /// Mamba, linear attention and indexers also multiply tokens with each other. What they keep is known already.
    bool isNoAttention(const Operation& operation) const {
        const LayerIndex index = m_model.tree.find(m_operatorLog.calls.at(operation.call).path);
        if (!index)
            return false;
        const Layer& layer = m_model.tree.layers()[index];
        return (!m_decoder.kept.empty() && (contains(layer.type, "Indexer") || contains(layer.type, "Lightning"))) ||
               std::ranges::any_of(layer.weights, [](const Weight& it) { return it.name == "A_log"; });
    }

    void addFusedAttention(const Operation& operation, const std::vector<const TensorUse*>& operands) {
        const Argument* causal = operation.argument("is_causal");
        if (operands.size() == 3 && !(causal && causal->numbers.at(0) != 0))
            return; // it sees later tokens too
        m_decoder.queryHeads = headsOf(*operands[0], operands[0]->spec.shape.back());
        for (const TensorUse* cached : {operands[1], operands[2]})
            addCached(operation, *cached, cached->spec.shape.back());
    }

    void addProduct(const CountedOperation& counted, const std::vector<const TensorUse*>& operands) {
        const Operation& operation = *counted.operation;
        const TensorSpec& output = operation.outputs[0].spec;
        const auto tokens = static_cast<double>(m_decoder.tokens * batchSizeOf(m_operatorLog.conditions.inputs));
        const auto routed = m_decoder.routedShares.find(placeOf(operation));
        const double share = routed == m_decoder.routedShares.end() ? 1 : routed->second;
        for (const TensorUse* operand : operands) {
            if (const TensorUse& source = sourceOf(*operand); source.weight && source.spec.shape.size() >= 2)
                return m_decoder.products.push_back({placeOf(operation), m_operatorLog.calls.at(operation.call).path,
                                                     source.spec.elements(),
                                                     static_cast<double>(counted.costs.macs) / tokens,
                                                     share * static_cast<double>(output.elements()) / tokens});
        }
        // Eager attention: one product makes the scores from the keys, and one takes them with the values.
        const auto isScores = [&](const TensorSpec& spec) {
            return spec.shape.size() >= 3 && spec.shape.back() == m_decoder.tokens &&
                   spec.shape.end()[-2] == m_decoder.tokens;
        };
        const Shape& last = operands.back()->spec.shape;
        if (operands.size() < 2 || last.size() < 3 || isNoAttention(operation) ||
            !(isScores(output) || isScores(operands.end()[-2]->spec)))
            return;
        const std::int64_t headSize = isScores(output) ? last.end()[-2] : last.back();
        m_decoder.queryHeads = headsOf(*operands.back(), headSize);
        addCached(operation, *operands.back(), headSize);
    }

    std::int64_t headsOf(const TensorUse& use, std::int64_t headSize) const {
        const std::int64_t elements = use.bytes / std::max<std::int64_t>(1, elementBytes(use.spec.dtype));
        return elements /
               std::max<std::int64_t>(1, headSize * m_decoder.tokens * batchSizeOf(m_operatorLog.conditions.inputs));
    }

    /// What it was reshaped or repeated from, back to where it was cut out of something larger.
    const TensorUse& sourceOf(const TensorUse& use) const {
        const TensorUse* source = &use;
        for (auto earlier = m_sources.find(use.id); earlier != m_sources.end(); earlier = m_sources.find(source->id)) {
            const auto elements = [](const TensorUse& it) {
                return it.bytes / std::max<std::int64_t>(1, elementBytes(it.spec.dtype));
            };
            if (elements(*earlier->second) > elements(*source) || earlier->second->id >= source->id)
                break;
            source = earlier->second;
        }
        return *source;
    }

    void addCached(const Operation& operation, const TensorUse& use, std::int64_t headSize) {
        const std::string& layer = m_operatorLog.calls.at(operation.call).path;
        const TensorUse& source = sourceOf(use);
        const std::int64_t distinct =
            use.spec.elements() / copiesIn(use) /
            std::max<std::int64_t>(1, headSize * m_decoder.tokens * batchSizeOf(m_operatorLog.conditions.inputs));
        CachedTensor cached{std::max<std::int64_t>(1, std::min(distinct, headsOf(source, headSize))), headSize};
        for (std::string_view path = layer; !path.empty() && cached.window == 0; path = parentPath(path)) {
            if (const auto window = m_windows.find(std::string(path)); window != m_windows.end())
                cached.window = window->second;
        }
        // Latent attention makes both keys and values from this layer's output, which is all that a server keeps.
        if (const LayerIndex latent = m_model.tree.find(childPath(layer, "kv_a_proj_with_mqa"))) {
            if (m_latentLayers.insert(layer).second)
                m_decoder.cached.push_back(
                    {1, m_model.tree.layers()[latent].weights.at(0).spec.shape.at(0), cached.window});
        } else if (m_seen.insert({source.id, m_uses[operation.call.place()]++ % 2}).second) { // layers may share them
            m_decoder.cached.push_back(cached);
        }
    }

    const Model& m_model;
    const OperatorLog& m_operatorLog;
    const std::map<std::string, std::int64_t> m_windows;
    Decoder m_decoder;
    /// By the id of a view or a repetition.
    std::map<std::int64_t, const TensorUse*> m_sources;
    /// By id: how many times a tensor holds each of its values.
    std::map<std::int64_t, std::int64_t> m_copies;
    /// The ids of what is cached, as keys (0) or as values (1).
    std::set<std::pair<std::int64_t, int>> m_seen;
    /// How many keys and values each call has had.
    std::map<std::size_t, int> m_uses;
    std::set<std::string> m_latentLayers;
};

} // namespace

Decoder decoderOf(const Model& model, const OperatorLog& operatorLog) {
    return DecoderReader(model, operatorLog).read();
}

} // namespace layerscope
