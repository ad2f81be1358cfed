#include "core/analysis/costs/product_work.h"

namespace layerscope::work {
namespace {

/// A quantized operator has its bias packed with its weight.
std::int64_t biasFlops(const Operands& operands) {
    return operands.has("bias") || operands.tensors(1).size() > 1 ? operands.output().elements() : 0;
}

std::int64_t perChannel(const TensorSpec& weight) {
    return sizeAt(weight, 0) == 0 ? 0 : weight.elements() / sizeAt(weight, 0);
}

/// The weight's shape is [channels of `side`, channels per group on the other side, kernel...], so each element of
/// `side` costs one MAC for each element of one channel's slice of the weight.
Work convolutionOver(const TensorSpec& side, const Operands& operands) {
    return {checkedProduct(side.elements(), perChannel(operands.tensor(1))), biasFlops(operands),
            operands.output().elements()};
}

/// Each value that a sparse side stores meets one row or column of the other.
std::int64_t productMacs(const TensorUse& left, const TensorUse& right, const TensorSpec& output) {
    if (left.sparseValues && right.sparseValues)
        throw std::out_of_range("the work depends on where the values are");
    if (!left.sparseValues && !right.sparseValues)
        return checkedProduct(output.elements(), sizeAt(left.spec, -1));
    const TensorUse& sparse = left.sparseValues ? left : right;
    const std::int64_t rows = rowCount(left.spec);
    const std::int64_t outerSide = rows == 0 ? 0 : output.elements() / rows;
    return checkedProduct(valueCount(sparse), left.sparseValues ? outerSide : rows);
}

Work scoresWork(std::int64_t scores, std::int64_t keyFeatures, std::int64_t valueFeatures, bool masked) {
    return {checkedProduct(scores, keyFeatures + valueFeatures),
            checkedProduct(scores, 1 + softmaxFlops + (masked ? 1 : 0))};
}

Work attentionWithKeysAt(std::ptrdiff_t dimension, const Operands& operands) {
    // With sequences packed end to end, the work depends on the values of their offsets.
    if (operands.has("cum_seq_q") || operands.has("cu_seqlens_q"))
        throw std::out_of_range("sequences of several lengths");
    const TensorSpec& key = operands.tensor("key");
    const bool masked = operands.has("attn_mask") || operands.has("attn_bias") || operands.has("bias");
    return scoresWork(checkedProduct(rowCount(operands.output()), sizeAt(key, dimension)), sizeAt(key, -1),
                      sizeAt(operands.tensor("value"), -1), masked);
}

Work linearWithBias(std::int64_t rows, std::int64_t inputs, std::int64_t outputs) {
    return {checkedProduct(rows, inputs, outputs), rows * outputs, rows * outputs};
}

Work projectedAttention(const TensorSpec& query, const TensorSpec& key, std::int64_t heads, bool masked) {
    if (heads <= 0)
        throw std::out_of_range("no heads");
    const std::int64_t features = sizeAt(query, -1);
    // Queries and results are projected, and so are keys and values.
    return linearWithBias(2 * rowCount(query) + 2 * rowCount(key), features, features) +
           scoresWork(checkedProduct(rowCount(query), heads, sizeAt(key, -2)), features / heads, features / heads,
                      masked);
}

std::vector<TensorSpec> recurrentWeights(const Operands& operands) {
    std::vector<TensorSpec> weights;
    for (const char* name : {"params", "packed_weight", "weight", "w_ih", "w_hh", "b_ih", "b_hh", "bias_ih", "bias_hh",
                             "weight0", "weight1"}) {
        if (operands.has(name)) {
            for (const auto& use : operands.named(name).tensors)
                weights.push_back(use.spec);
        }
    }
    // Without biases, mkldnn_rnn_layer is handed zeros in their place.
    if (operands.has("weight2") && operands.integer("has_biases") != 0)
        weights.insert(weights.end(), {operands.tensor("weight2"), operands.tensor("weight3")});
    if (weights.empty())
        throw std::out_of_range("packed weights");
    return weights;
}

Work recurrentOver(std::int64_t tokens, const std::vector<TensorSpec>& weights) {
    Work total;
    for (const auto& weight : weights) {
        total = total + (weight.shape.size() == 2 ? Work{checkedProduct(tokens, weight.elements()),
                                                         checkedProduct(tokens, 2, weight.shape[0])}
                                                  : Work{0, checkedProduct(tokens, weight.elements())});
    }
    return total;
}

} // namespace

Work convolution(const Operands& operands) {
    return convolutionOver(operands.integer("transposed") != 0 ? operands.tensor(0) : operands.output(), operands);
}

Work addedConvolution(const Operands& operands) {
    const std::int64_t outputs = operands.output().elements();
    return {checkedProduct(outputs, perChannel(operands.tensor("packed_weight"))), 2 * outputs, outputs};
}

Work deformableConvolution(const Operands& operands) {
    const TensorSpec& output = operands.output();
    const TensorSpec& weight = operands.tensor("weight");
    const std::int64_t samples = output.elements() / std::max<std::int64_t>(1, sizeAt(output, 1)) *
                                 sizeAt(operands.tensor(0), 1) * sizeAt(weight, 2) * sizeAt(weight, 3);
    return convolutionOver(output, operands) + Work{0, bilinearFlops * samples};
}

Work deformableConvolutionBackward(const Operands& operands) {
    return {checkedProduct(2, operands.tensor("grad").elements(), perChannel(operands.tensor("weight")))};
}

Work transposedConvolution(const Operands& operands) {
    return convolutionOver(operands.tensor(0), operands);
}

Work timeBatchConvolution(const Operands& operands) {
    const std::int64_t outputs = operands.output().elements();
    return {checkedProduct(outputs, rowCount(operands.tensor("weight"))), outputs, outputs};
}

Work linear(const Operands& operands) {
    const std::int64_t outputs = operands.output().elements();
    return {productMacs(operands.use(0), operands.use(1), operands.output()), biasFlops(operands), outputs};
}

Work bilinear(const Operands& operands) {
    const std::int64_t outputs = operands.output().elements();
    return {checkedProduct(outputs, sizeAt(operands.tensor(0), -1), sizeAt(operands.tensor(1), -1)),
            biasFlops(operands), outputs};
}

Work product(const Operands& operands) {
    const TensorSpec& left = operands.tensor(0);
    const TensorSpec& output = operands.output();
    // A grouped product of two matrices splits the summed dimension between its groups.
    if (operands.has("offs") && left.shape.size() == 2 && output.shape.size() == 3)
        return {checkedProduct(left.elements(), sizeAt(output, -1))};
    const bool isLinearLayer = operands.tensors(0).front().weight || operands.tensors(1).front().weight;
    return {productMacs(operands.use(0), operands.use(1), output), operands.has("bias") ? output.elements() : 0,
            isLinearLayer ? output.elements() : 0};
}

Work addedProduct(const Operands& operands) {
    const std::int64_t outputs = operands.output().elements();
    const bool isLinearLayer = operands.tensors(1).front().weight || operands.tensors(2).front().weight;
    return {productMacs(operands.use(1), operands.use(2), operands.output()), outputs, isLinearLayer ? outputs : 0};
}

Work sparseProduct(const Operands& operands) {
    const std::size_t left = operands.has("mat1") && operands.has("self") ? 1 : 0;
    return {productMacs(operands.use(left), operands.use(left + 1), operands.output())};
}

Work sampledProduct(const Operands& operands) {
    const std::int64_t values = valueCount(operands.use(0));
    return {checkedProduct(values, sizeAt(operands.tensor(1), -1)), values};
}

Work summedProducts(const Operands& operands) {
    return {checkedProduct(operands.tensor(1).elements(), sizeAt(operands.output(), -1)), operands.output().elements()};
}

Work attention(const Operands& operands) {
    return attentionWithKeysAt(-2, operands);
}

Work tokenMajorAttention(const Operands& operands) {
    return attentionWithKeysAt(-3, operands);
}

Work multiHeadAttention(const Operands& operands) {
    return projectedAttention(operands.tensor("query"), operands.tensor("key"), operands.integer("num_head"),
                              operands.has("mask"));
}

Work encoderLayer(const Operands& operands) {
    const TensorSpec& source = operands.tensor("src");
    const std::int64_t rows = rowCount(source);
    const std::int64_t features = sizeAt(source, -1);
    const std::int64_t hidden = sizeAt(operands.tensor("ffn_weight_1"), 0);
    // Two residual sums, two layer norms with weight and bias, and one activation.
    const Work rest{0, 2 * source.elements() * (1 + normaliseFlops + 2) + rows * hidden};
    return projectedAttention(source, source, operands.integer("num_heads"), operands.has("mask")) +
           linearWithBias(rows, features, hidden) + linearWithBias(rows, hidden, features) + rest;
}

Work recurrent(const Operands& operands) {
    return recurrentOver(rowCount(operands.tensor(0)), recurrentWeights(operands));
}

Work recurrentGates(const Operands& operands) {
    const std::int64_t gates = operands.tensor("input_gates").elements() + operands.tensor("hidden_gates").elements();
    return {0, gates * (operands.has("input_bias") ? 3 : 2)};
}

Work convolutionBackward(const Operands& operands) {
    const TensorSpec& gradient = operands.tensor("grad_output");
    const TensorSpec& weight = operands.tensor("weight");
    const TensorSpec& side = operands.integer("transposed") != 0 ? operands.tensor("input") : gradient;
    const auto& wanted = operands.named("output_mask").numbers; // of the input, the weight and the bias
    return {checkedProduct(static_cast<std::int64_t>(wanted.at(0) + wanted.at(1)), side.elements(), perChannel(weight)),
            wanted.at(2) != 0 ? gradient.elements() : 0};
}

Work attentionBackward(const Operands& operands) {
    const TensorSpec& key = operands.tensor("key");
    const std::int64_t scores = checkedProduct(rowCount(operands.tensor(0)), sizeAt(key, -2));
    return {checkedProduct(scores, 2, sizeAt(key, -1) + sizeAt(operands.tensor("value"), -1)),
            checkedProduct(scores, softmaxFlops)};
}

Work recurrentBackward(const Operands& operands) {
    // oneDNN's backward operator numbers its weights from 1, where the forward one numbers them from 0.
    const auto weights = operands.has("weight4") ? std::vector{operands.tensor("weight1"), operands.tensor("weight2")}
                                                 : recurrentWeights(operands);
    const Work forward = recurrentOver(rowCount(operands.tensor(0)), weights);
    return forward + forward;
}

} // namespace layerscope::work
