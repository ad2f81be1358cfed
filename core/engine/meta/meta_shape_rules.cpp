// What common operators allocate on a GPU, from shapes alone.
#include "core/base/text.h"
#include "core/engine/meta/meta_kernels.h"

#include <ATen/native/ConvUtils.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>
#include <ATen/record_function.h>
#include <torch/library.h>

namespace layerscope {

namespace {

using Tensors = std::vector<at::Tensor>;
using Sizes = std::vector<std::int64_t>;

struct Call {
    const c10::FunctionSchema& schema;
    c10::ArrayRef<c10::IValue> values;

    const c10::IValue& operator[](const char* name) const {
        return values[schema.argumentIndexWithName(name).value_or(0)];
    }
    /// Undefined for None.
    at::Tensor tensor(const char* name) const {
        return (*this)[name].isTensor() ? (*this)[name].toTensor() : at::Tensor();
    }
    at::Tensor first() const { return values[0].toTensor(); }
    Sizes sizes(const char* name) const { return (*this)[name].toIntVector(); }
    bool wants(std::size_t output) const { return (*this)["output_mask"].toListRef()[output].toBool(); }
};

at::Tensor like(const at::Tensor& tensor) {
    return tensor.defined() ? at::empty(tensor.sizes(), tensor.options().memory_format(tensor.suggest_memory_format()))
                            : tensor;
}

at::Tensor floats(const at::Tensor& beside, at::IntArrayRef sizes) {
    return beside.new_empty(sizes, at::kFloat);
}

at::MemoryFormat convolutionFormat(const Call& call) {
    const auto format = call.tensor("input").suggest_memory_format();
    return format == at::MemoryFormat::Contiguous ? call.tensor("weight").suggest_memory_format() : format;
}

Tensors convolution(const Call& call) {
    const at::Tensor weight = call.tensor("weight");
    const at::Tensor input = call.first().contiguous(convolutionFormat(call));
    TORCH_CHECK(input.scalar_type() == weight.scalar_type(), "Input type (", input.scalar_type(), ") and weight type (",
                weight.scalar_type(), ") should be the same");
    const Sizes sizes = call["transposed"].toBool()
                            ? at::native::conv_input_size(input.sizes(), weight.sizes(), call.sizes("padding"),
                                                          call.sizes("output_padding"), call.sizes("stride"),
                                                          call.sizes("dilation"), call["groups"].toInt())
                            : at::native::conv_output_size(input.sizes(), weight.sizes(), call.sizes("padding"),
                                                           call.sizes("stride"), call.sizes("dilation"));
    return {at::empty(sizes, input.options().memory_format(convolutionFormat(call)))};
}

Tensors convolutionBackward(const Call& call) {
    const at::Tensor gradient = call.first().contiguous(convolutionFormat(call));
    const at::Tensor input = call.tensor("input").contiguous(convolutionFormat(call));
    return {call.wants(0) ? like(input) : at::Tensor(), call.wants(1) ? like(call.tensor("weight")) : at::Tensor(),
            call.wants(2) ? gradient.new_empty({gradient.size(1)}) : at::Tensor()};
}

Tensors batchNorm(const Call& call) {
    const std::int64_t channels = call["training"].toBool() ? call.first().size(1) : 0;
    return {like(call.first()), floats(call.first(), {channels}), floats(call.first(), {channels})};
}

Tensors layerNorm(const Call& call) {
    const at::Tensor input = call.first().contiguous();
    const Sizes normalised = call.sizes("normalized_shape");
    Sizes rows = input.sizes().vec();
    TORCH_CHECK(normalised.size() <= rows.size() && std::equal(normalised.rbegin(), normalised.rend(), rows.rbegin()),
                "It expects an input that ends in ", at::IntArrayRef(normalised), ", but got ", input.sizes());
    std::fill_n(rows.rbegin(), normalised.size(), 1);
    return {input.new_empty(input.sizes()), floats(input, rows), floats(input, rows)};
}

Tensors groupNorm(const Call& call) {
    const Sizes groups{call["N"].toInt(), call["group"].toInt()};
    return {like(call.first()), call.first().new_empty(groups), call.first().new_empty(groups)};
}

Tensors normBackward(const Call& call) {
    const bool ofLayer = call.schema.name() == "aten::native_layer_norm_backward";
    const at::Tensor input = ofLayer ? call.tensor("input").contiguous() : call.tensor("input");
    const at::Tensor gradient = ofLayer ? call.first().contiguous() : call.first();
    const at::Tensor weight = call.tensor("weight");
    const auto parameter = [&] {
        return weight.defined() ? like(weight) : ofLayer ? like(call.tensor("bias")) : input.new_empty({input.size(1)});
    };
    return {call.wants(0) ? like(input) : at::Tensor(), call.wants(1) ? parameter() : at::Tensor(),
            call.wants(2) ? parameter() : at::Tensor()};
}

/// Fused attention lays its results out as batch × tokens × heads × features.
at::Tensor tokenMajor(const at::Tensor& heads, std::int64_t features) {
    return heads.new_empty({heads.size(0), heads.size(2), heads.size(1), features}).transpose(1, 2);
}

Tensors fusedAttention(const Call& call) {
    const at::Tensor query = call.first();
    const bool efficient = call.schema.returns().size() == 4;
    const std::int64_t rows = !efficient || call["compute_log_sumexp"].toBool() ? query.size(2) : 0;
    Tensors results{tokenMajor(query, call.tensor("value").size(3)),
                    floats(query, {query.size(0), query.size(1), rows})};
    while (results.size() < call.schema.returns().size()) // the seed and the offset of its dropout
        results.push_back(query.new_empty({}, at::kLong));
    return results;
}

Tensors fusedAttentionBackward(const Call& call) {
    const at::Tensor gradient = call.first().transpose(1, 2).contiguous();
    Tensors results;
    for (const char* name : {"query", "key", "value"})
        results.push_back(tokenMajor(call.tensor(name), call.tensor(name).size(3)));
    if (call.schema.returns().size() == 4)
        results.push_back(call["grad_input_mask"].toListRef()[3].toBool() ? like(call.tensor("attn_bias"))
                                                                          : at::Tensor());
    const at::Tensor accumulator = floats(gradient, call.tensor("query").sizes());
    return results;
}

Tensors indexSelect(const Call& call) {
    Sizes sizes = call.first().sizes().vec();
    if (!sizes.empty())
        sizes[c10::maybe_wrap_dim(call["dim"].toInt(), call.first().dim())] = call.tensor("index").numel();
    return {call.first().new_empty(sizes)};
}

Tensors adaptivePool(const Call& call) {
    Sizes sizes = call.first().sizes().vec();
    const Sizes pooled = call.sizes("output_size");
    TORCH_CHECK(pooled.size() < sizes.size(), "It expects more than ", pooled.size(), " dimensions.");
    std::copy(pooled.rbegin(), pooled.rend(), sizes.rbegin());
    return {at::empty(sizes, call.first().options().memory_format(call.first().suggest_memory_format()))};
}

/// A side with two dimensions is cut into groups at the offsets.
Tensors groupedProduct(const Call& call) {
    const at::Tensor left = call.first();
    const at::Tensor right = call.tensor("mat2");
    Sizes sizes{left.size(-2), right.size(-1)};
    if (left.dim() == right.dim())
        sizes.insert(sizes.begin(), left.dim() == 2 ? call.tensor("offs").size(0) : left.size(0));
    return {left.new_empty(sizes)};
}

struct ShapeRule {
    /// Separated by spaces.
    std::string_view names;
    Tensors (*outputs)(const Call&);
};

const auto rules = std::to_array<ShapeRule>({
    {"convolution_overrideable", convolution},
    {"convolution_backward_overrideable", convolutionBackward},
    {"native_batch_norm _native_batch_norm_legit _native_batch_norm_legit.no_stats", batchNorm},
    {"native_layer_norm", layerNorm},
    {"native_group_norm", groupNorm},
    {"native_batch_norm_backward native_layer_norm_backward native_group_norm_backward", normBackward},
    {"_scaled_dot_product_efficient_attention _scaled_dot_product_flash_attention_for_cpu", fusedAttention},
    {"_scaled_dot_product_efficient_attention_backward _scaled_dot_product_flash_attention_for_cpu_backward",
     fusedAttentionBackward},
    {"index_select", indexSelect},
    {"_grouped_mm", groupedProduct},
    {"histc", [](const Call& call) -> Tensors { return {call.first().new_empty({call["bins"].toInt()})}; }},
    {"_adaptive_avg_pool2d _adaptive_avg_pool3d", adaptivePool},
    {"native_dropout",
     [](const Call& call) -> Tensors {
         return {at::empty_like(call.first()), at::empty_like(call.first(), at::kBool)};
     }},
    {"relu hardswish hardtanh flip roll native_dropout_backward masked_scatter _prelu_kernel "
     "_transformer_encoder_layer_fwd",
     [](const Call& call) -> Tensors { return {at::empty_like(call.first())}; }},
    {"hardswish_backward hardtanh_backward mse_loss_backward nll_loss2d_backward _adaptive_avg_pool2d_backward "
     "_adaptive_avg_pool3d_backward max_pool3d_with_indices_backward reflection_pad2d_backward",
     [](const Call& call) -> Tensors { return {like(call.tensor("self"))}; }},
    {"masked_scatter_backward",
     [](const Call& call) -> Tensors { return {call.first().new_empty(call.sizes("sizes"))}; }},
    {"embedding_dense_backward",
     [](const Call& call) -> Tensors {
         return {call.first().new_empty({call["num_weights"].toInt(), call.first().size(-1)})};
     }},
});

class RuleKernel : public c10::OperatorKernel {
public:
    explicit RuleKernel(const ShapeRule& rule) : m_rule(rule) {}

    void operator()(const c10::OperatorHandle& handle, c10::DispatchKeySet /*keys*/, torch::jit::Stack* stack) const {
        const at::DisableRecordFunctionGuard unrecorded;
        const c10::impl::ExcludeDispatchKeyGuard belowAutograd(c10::autograd_dispatch_keyset);
        const std::size_t count = handle.schema().arguments().size();
        Tensors outputs = m_rule.outputs({handle.schema(), torch::jit::last(*stack, count)});
        torch::jit::drop(*stack, count);
        stack->insert(stack->end(), std::make_move_iterator(outputs.begin()), std::make_move_iterator(outputs.end()));
    }

private:
    const ShapeRule& m_rule;
};

} // namespace

void addShapeRules(torch::Library& kernels) {
    for (const ShapeRule& rule : rules) {
        for (const auto name : split(rule.names, ' '))
            kernels.impl(std::string(name).c_str(),
                         torch::CppFunction::makeFromBoxedFunctor(std::make_unique<RuleKernel>(rule)));
    }
}

} // namespace layerscope
