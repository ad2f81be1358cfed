#include "core/analysis/timeline/traced_operation.h"

#include "core/analysis/costs/cost_rules.h"
#include "core/base/error.h"
#include "core/base/text.h"

#include <algorithm>
#include <unordered_map>

namespace layerscope {
namespace {

// Each of these gives the shape of an output, and throws std::out_of_range if the trace lacks what that takes.

Shape likeFirst(const Operands& operands) {
    return operands.tensor(0).shape;
}

Shape scalar(const Operands& /*operands*/) {
    return {};
}

Shape broadcastTogether(Shape one, Shape other) {
    if (one.size() < other.size())
        std::swap(one, other);
    std::transform(other.rbegin(), other.rend(), one.rbegin(), one.rbegin(),
                   [](auto a, auto b) { return a == 1 ? b : a; });
    return one;
}

Shape broadcast(const Operands& operands) {
    Shape shape;
    for (const char* name : {"self", "other", "third"}) {
        if (operands.has(name) && !operands.named(name).tensors.empty())
            shape = broadcastTogether(shape, operands.tensor(name).shape);
    }
    return shape;
}

Shape withLastSize(Shape shape, std::int64_t size) {
    shape.at(shape.size() - 1) = size;
    return shape;
}

Shape linear(const Operands& operands) {
    return withLastSize(operands.tensor(0).shape, sizeAt(operands.tensor(1), 0));
}

template <std::size_t First>
Shape product(const Operands& operands) {
    Shape left = operands.tensor(First).shape;
    Shape right = operands.tensor(First + 1).shape;
    const auto takeLast = [](Shape& shape) {
        const std::int64_t size = shape.at(shape.size() - 1);
        shape.pop_back();
        return size;
    };
    takeLast(left);
    const Shape rows = left.empty() ? Shape() : Shape{takeLast(left)};
    const Shape columns = right.size() == 1 ? Shape() : Shape{takeLast(right)};
    takeLast(right);
    Shape shape = broadcastTogether(left, right);
    shape.insert(shape.end(), rows.begin(), rows.end());
    shape.insert(shape.end(), columns.begin(), columns.end());
    return shape;
}

Shape attention(const Operands& operands) {
    return withLastSize(operands.tensor("query").shape, sizeAt(operands.tensor("value"), -1));
}

/// One number stands for all dimensions.
std::int64_t settingAt(const Operands& operands, std::string_view name, std::size_t dimension) {
    const auto& numbers = operands.named(name).numbers;
    const double number = numbers.at(numbers.size() == 1 ? 0 : dimension);
    if (number < 0 || number > 1e6)
        throw std::out_of_range("an impossible setting");
    return static_cast<std::int64_t>(number);
}

/// How many places a window takes along one dimension.
std::int64_t windowCount(std::int64_t size, std::int64_t window, std::int64_t stride, std::int64_t padding,
                         bool roundsUp) {
    if (stride <= 0)
        throw std::out_of_range("no stride");
    const std::int64_t count = (size + 2 * padding - window + (roundsUp ? stride - 1 : 0)) / stride + 1;
    return roundsUp && (count - 1) * stride >= size + padding ? count - 1 : count;
}

Shape convolution(const Operands& operands) {
    const Shape& weight = operands.tensor("weight").shape;
    Shape shape = operands.tensor(0).shape;
    if (weight.size() < 3 || shape.size() + 1 < weight.size())
        throw std::out_of_range("too few dimensions");
    const std::size_t first = shape.size() + 2 - weight.size();
    const bool transposed = operands.integer("transposed") != 0;
    shape[first - 1] = transposed ? weight[1] * settingAt(operands, "groups", 0) : weight[0];
    for (std::size_t i = 0; first + i < shape.size(); ++i) {
        if (weight[2 + i] > 1'000'000 || shape[first + i] > 1'000'000'000)
            throw std::out_of_range("an impossible size");
        const std::int64_t window = settingAt(operands, "dilation", i) * (weight[2 + i] - 1) + 1;
        const std::int64_t stride = settingAt(operands, "stride", i);
        const std::int64_t padding = settingAt(operands, "padding", i);
        std::int64_t& size = shape[first + i];
        size = transposed ? (size - 1) * stride - 2 * padding + window + settingAt(operands, "output_padding", i)
                          : windowCount(size, window, stride, padding, false);
    }
    return shape;
}

template <std::size_t Dimensions>
Shape pooling(const Operands& operands) {
    Shape shape = operands.tensor(0).shape;
    for (std::size_t i = 0; i < Dimensions; ++i) {
        const std::int64_t kernel = settingAt(operands, "kernel_size", i);
        const std::int64_t window =
            (operands.has("dilation") ? settingAt(operands, "dilation", i) : 1) * (kernel - 1) + 1;
        std::int64_t& size = shape.at(shape.size() - Dimensions + i);
        size = windowCount(size, window, operands.has("stride") ? settingAt(operands, "stride", i) : kernel,
                           settingAt(operands, "padding", i), operands.integer("ceil_mode") != 0);
    }
    return shape;
}

Shape resized(const Operands& operands) {
    Shape shape = operands.tensor(0).shape;
    for (std::size_t i = 2; i < shape.size(); ++i)
        shape[i] = settingAt(operands, "output_size", i - 2);
    return shape;
}

/// For a backward operator whose second tensor is the forward pass's input.
Shape likeSecond(const Operands& operands) {
    return operands.tensor(1).shape;
}

struct TracedForm {
    /// As in the table of cost rules.
    std::string_view names;
    /// In the order of the schema, as far as a rule reads them.
    std::string_view arguments;
    Shape (*output)(const Operands&);
    bool pointwise = false;
};

// An operator that is not here is counted if its rule needs no name and no output. Else what it calls is counted.
constexpr auto tracedForms = std::to_array<TracedForm>({
    {"conv1d conv2d conv3d", "input weight bias stride padding dilation groups", convolution},
    {"convolution _convolution", "input weight bias stride padding dilation transposed output_padding groups",
     convolution},
    {"convolution_backward",
     "grad_output input weight bias_sizes stride padding dilation transposed output_padding groups output_mask",
     likeSecond},
    {"linear", "input weight bias", linear},
    {"matmul mm bmm mv dot _int_mm _scaled_mm", "self mat2", product<0>},
    {"addmm baddbmm addmv _addmm_activation", "self mat1 mat2", product<1>},
    {"scaled_dot_product_attention _scaled_dot_product_attention_math", "query key value attn_mask", attention},
    {"_scaled_dot_product_efficient_attention _scaled_dot_product_cudnn_attention", "query key value attn_bias",
     attention},
    {"_scaled_dot_product_flash_attention _scaled_dot_product_flash_attention_for_cpu", "query key value", attention},
    {"_scaled_dot_product_flash_attention_backward _scaled_dot_product_flash_attention_for_cpu_backward "
     "_scaled_dot_product_efficient_attention_backward _scaled_dot_product_cudnn_attention_backward",
     "grad_out query key value", likeSecond},
    {"lstm gru rnn_tanh rnn_relu", "input hx params", scalar},
    {"batch_norm native_batch_norm cudnn_batch_norm", "input weight bias running_mean running_var training", likeFirst},
    {"instance_norm", "input weight bias running_mean running_var use_input_stats", likeFirst},
    {"layer_norm native_layer_norm group_norm rms_norm _fused_rms_norm", "input shape weight bias", likeFirst},
    {"softmax _softmax log_softmax _log_softmax _safe_softmax", "self", likeFirst},
    {"embedding", "weight indices", scalar},
    {"dropout native_dropout feature_dropout", "input p train", likeFirst},
    {"max_pool1d", "self kernel_size stride padding dilation ceil_mode", pooling<1>},
    {"max_pool2d max_pool2d_with_indices", "self kernel_size stride padding dilation ceil_mode", pooling<2>},
    {"max_pool3d max_pool3d_with_indices", "self kernel_size stride padding dilation ceil_mode", pooling<3>},
    {"avg_pool2d", "self kernel_size stride padding ceil_mode", pooling<2>},
    {"avg_pool3d", "self kernel_size stride padding ceil_mode", pooling<3>},
    {"upsample_linear1d upsample_bilinear2d upsample_trilinear3d upsample_bicubic2d", "self output_size", resized},
    {"avg_pool2d_backward avg_pool3d_backward _adaptive_avg_pool2d_backward", "grad_output self", likeSecond},
    {"sum nansum mean prod max min amax amin argmax argmin all any cumsum cumprod", "self", scalar},
    {"add sub rsub mul div pow neg abs exp log log1p sqrt rsqrt reciprocal square sin cos erf tanh sigmoid relu relu6 "
     "gelu "
     "silu mish elu selu leaky_relu hardtanh hardswish hardsigmoid softplus clamp clamp_min clamp_max threshold where "
     "masked_fill maximum minimum eq ne lt le gt ge logical_not logical_and logical_or bitwise_not bitwise_and "
     "bitwise_or floor ceil round sign remainder fmod floor_divide isnan nan_to_num lerp addcmul addcdiv "
     "threshold_backward gelu_backward silu_backward tanh_backward sigmoid_backward native_dropout_backward "
     "hardtanh_backward hardswish_backward hardsigmoid_backward leaky_relu_backward elu_backward",
     "self other third", broadcast, true},
});

const TracedForm* formOf(const std::string& operatorName) {
    static const auto byName = [] {
        std::unordered_map<std::string_view, const TracedForm*> index;
        for (const auto& form : tracedForms) {
            for (const auto name : split(form.names, ' '))
                index.emplace(name, &form);
        }
        return index;
    }();
    std::string name = shortOperatorName(operatorName);
    if (name.ends_with('_'))
        name.pop_back();
    const auto found = byName.find(name);
    return found == byName.end() ? nullptr : found->second;
}

Operation operationOf(const std::string& name, const TracedInputs& inputs, const TracedForm* form) {
    const auto names = split(form ? form->arguments : "", ' ');
    Operation operation{.name = name, .traits = {.pointwise = form && form->pointwise}};
    for (std::size_t place = 0; place < inputs.size(); ++place) {
        Argument argument{.name = std::string(place < names.size() ? names[place] : ""),
                          .numbers = inputs[place].numbers};
        for (const TensorSpec& spec : inputs[place].tensors)
            argument.tensors.push_back({spec});
        if (!argument.tensors.empty() || !argument.numbers.empty())
            operation.arguments.push_back(std::move(argument));
    }
    return operation;
}

} // namespace

bool lacksConvolutionSettings(const std::string& name, const TracedInputs& inputs) {
    return isOneOf(name, "aten::conv1d aten::conv2d aten::conv3d") && inputs.size() > 4 && !inputs[0].tensors.empty() &&
           !inputs[1].tensors.empty() && inputs[4].numbers.empty();
}

Shape weightShapeOf(const Operation& operation) {
    // The Conv1D of transformers, and a traced Linear, multiply by their weight themselves.
    const Argument* weight = operation.argument(operation.name == "aten::addmm" ? "mat2" : "weight");
    Shape shape = weight && !weight->tensors.empty() ? weight->tensors[0].spec.shape : Shape();
    std::sort(shape.begin(), shape.end());
    return shape;
}

std::optional<OperatorWork> workOf(const std::string& name, const TracedInputs& inputs, const TensorSpec* output) {
    const TracedForm* form = formOf(name);
    Operation operation = operationOf(name, inputs, form);
    const CostRule* rule = findCostRule(operation);
    if (!rule)
        return std::nullopt;
    try {
        const Operands operands(operation);
        OperatorWork work{
            .family = rule->family, .formula = std::string(rule->formula), .weight = weightShapeOf(operation)};
        if (form) {
            operation.outputs.push_back(
                {output ? *output : TensorSpec{form->output(operands), operands.tensor(0).dtype}});
            if (form->output != scalar)
                work.outputs.push_back(operation.outputs[0].spec);
        }
        // Rules multiply sizes that a real operator's shapes keep small. These come from a file.
        double bound = operation.outputs.empty() ? 1 : static_cast<double>(operation.outputs[0].spec.elements());
        for (const Argument& argument : operation.arguments) {
            for (const TensorUse& use : argument.tensors) {
                work.inputs.push_back(use.spec);
                bound = std::max(bound, static_cast<double>(use.spec.elements()));
            }
        }
        if (bound > 1e12)
            return std::nullopt;
        const Work counted = rule->work(operands);
        work.costs = {.macs = counted.macs, .flops = counted.flops(), .hasTraffic = false};
        return work;
    } catch (const std::out_of_range&) {
        return std::nullopt;
    } catch (const Error&) {
        return std::nullopt;
    }
}

} // namespace layerscope
