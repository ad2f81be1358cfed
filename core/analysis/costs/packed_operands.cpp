#include "core/analysis/costs/packed_operands.h"

#include "core/base/text.h"
#include "core/model/layers/weight_storage.h"

#include <algorithm>
#include <map>

namespace layerscope {
namespace {

using WeightsByPath = std::map<std::string, std::vector<TensorUse>, std::less<>>;

/// With the weights of the holders inside a layer, such as `_packed_params`, under that layer. Matrices come first.
WeightsByPath parametersByLayer(const Model& model) {
    WeightsByPath found;
    for (const Layer& layer : model.tree.layers()) {
        const std::string dotted = "." + layer.path;
        const std::string owner =
            dotted.substr(0, std::min(dotted.find("._packed_params"), dotted.find("._all_weight_values")));
        for (const Weight& weight : layer.weights) {
            if (!weight.buffer && !weight.spec.shape.empty())
                found[owner.substr(owner.empty() ? 0 : 1)].push_back(
                    {.spec = weight.spec, .bytes = weight.spec.bytes(), .weight = true});
        }
    }
    for (auto& [path, weights] : found)
        std::stable_partition(weights.begin(), weights.end(),
                              [](const TensorUse& use) { return use.spec.shape.size() > 1; });
    return found;
}

bool lacksPackedWeight(const Operation& operation) {
    const std::string& name = operation.name;
    const auto isMatrix = [](const Argument& argument) {
        return !argument.tensors.empty() &&
               (argument.name == "packed_weight" || argument.name == "W_prepack" || argument.name == "w_ih");
    };
    return (name.starts_with("quantized::conv") || name.starts_with("quantized::linear") ||
            name.starts_with("quantized::quantized_") || name == "aten::quantized_lstm" ||
            name == "aten::quantized_gru") &&
           !name.ends_with("pack") && !operation.arguments.empty() &&
           std::ranges::none_of(operation.arguments, isMatrix);
}

void correctPeaks(OperatorLog& operatorLog, const Model& model) {
    const auto first =
        std::ranges::find_if(operatorLog.operations, [](const Operation& it) { return it.peakBytes > 0; });
    if (first == operatorLog.operations.end())
        return;
    std::int64_t expected = model.tree.weightBytes();
    for (const TensorUse& input : operatorLog.inputs)
        expected += input.bytes;
    for (const TensorUse& output : first->outputs)
        expected += output.fresh ? output.bytes : 0;
    const std::int64_t shift = expected - first->peakBytes;
    for (Operation& operation : operatorLog.operations)
        operation.peakBytes =
            operation.peakBytes > 0 ? std::max(operation.peakBytes + shift, model.tree.weightBytes()) : 0;
}

} // namespace

void addPackedWeights(OperatorLog& operatorLog, const Model& model) {
    if (std::ranges::none_of(operatorLog.operations,
                             [](const Operation& it) { return contains(it.name, "quantized"); }))
        return;
    const WeightsByPath weights = parametersByLayer(model);
    std::map<CallIndex, int> productsInCall;
    for (const Operation& operation : operatorLog.operations)
        productsInCall[operation.call] += operation.depth == 0 && lacksPackedWeight(operation) ? 1 : 0;
    for (Operation& operation : operatorLog.operations) {
        // With several in one call, as in a frozen module, nothing says which weight is whose.
        if (operation.depth > 0 || !operation.call || productsInCall[operation.call] != 1 ||
            !lacksPackedWeight(operation))
            continue;
        if (const auto own = weights.find(operatorLog.calls.at(operation.call).path); own != weights.end()) {
            std::erase_if(operation.arguments, [](const Argument& it) { return it.name.starts_with("bias_"); });
            operation.arguments.insert(operation.arguments.begin() + 1, {"packed_weight", own->second});
        }
    }
    if (torchQuantization(model) != Quantization::None)
        correctPeaks(operatorLog, model);
}

} // namespace layerscope
