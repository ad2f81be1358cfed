#include "core/analysis/costs/cost_rules.h"

#include "core/analysis/costs/product_work.h"
#include "core/base/text.h"

#include <array>
#include <cmath>

namespace layerscope {
namespace {

Work none(const Operands& /*operands*/) {
    return {};
}

template <std::int64_t Flops>
Work perOutput(const Operands& operands) {
    return {0, Flops * valueCount(operands.outputUse())};
}

template <std::int64_t Flops>
Work perInput(const Operands& operands) {
    return {0, Flops * valueCount(operands.use(0))};
}

/// For max and min, which reduce one tensor or compare two.
Work reduction(const Operands& operands) {
    return {
        0, std::max(valueCount(operands.use(0)), operands.outputUse().sparseValues ? 0 : operands.output().elements())};
}

template <std::int64_t Flops>
Work normalisation(const Operands& operands) {
    return {0, (Flops + (operands.has("weight") ? 1 : 0) + (operands.has("bias") ? 1 : 0)) *
                   operands.tensor(0).elements()};
}

Work batchNorm(const Operands& operands) {
    const bool ownStatistics = operands.integer("training") != 0 || operands.integer("use_input_stats") != 0;
    return ownStatistics ? normalisation<work::normaliseFlops>(operands) : perInput<2>(operands);
}

template <std::size_t Dimensions>
Work pooling(const Operands& operands) {
    const auto& kernel = operands.named("kernel_size").numbers;
    std::int64_t window = 1;
    for (std::size_t i = 0; i < Dimensions; ++i)
        window *= static_cast<std::int64_t>(kernel.at(kernel.size() == 1 ? 0 : i));
    return {0, checkedProduct(window, operands.output().elements())};
}

Work gridSample(const Operands& operands) {
    const std::int64_t mode = operands.integer("interpolation_mode"); // bilinear, nearest, bicubic
    const std::int64_t taps = mode == 1 ? 0 : mode == 2 ? 16 : operands.output().shape.size() == 5 ? 8 : 4;
    return {0, 2 * taps * operands.output().elements()};
}

Work dropout(const Operands& operands) {
    const bool active = operands.integer("train") != 0 && operands.named("p").numbers.at(0) > 0;
    return active ? perInput<2>(operands) : Work{};
}

Work embeddingBag(const Operands& operands) {
    return {0, checkedProduct(operands.tensor("indices").elements(), sizeAt(operands.output(), -1))};
}

Work scatterAdd(const Operands& operands) {
    return {0, operands.tensor(operands.has("src") ? "src" : "source").elements()};
}

/// With a ratio of 0 or less, the number of samples follows each box's size. The usual 2 then stands for it.
Work regionAlignment(const Operands& operands) {
    const std::int64_t side = operands.integer("sampling_ratio") > 0 ? operands.integer("sampling_ratio") : 2;
    const TensorSpec& regions = operands.has("grad") ? operands.tensor("grad") : operands.output();
    return {0, (work::bilinearFlops + 1) * side * side * regions.elements()};
}

Work distances(const Operands& operands) {
    return {0, checkedProduct(3, operands.output().elements(), sizeAt(operands.tensor(0), -1))};
}

/// 5 N log2 N for a complex transform of N points, and half of that for a real one.
Work fourier(const Operands& operands) {
    const TensorSpec& input = operands.tensor(0);
    const TensorSpec& signal = isPrecision(input.dtype) ? input : operands.output();
    double points = 1;
    for (const double dimension : operands.named("dim").numbers)
        points *=
            static_cast<double>(std::max<std::int64_t>(1, sizeAt(signal, static_cast<std::ptrdiff_t>(dimension))));
    return {0, std::llround((isPrecision(signal.dtype) ? 2.5 : 5) * static_cast<double>(signal.elements()) *
                            std::log2(points))};
}

constexpr std::string_view attentionFormula =
    "MACs = heads × queries × keys × (key features + value features); 6 FLOPs a score, 7 with a mask";
constexpr std::string_view poolingFormula = "FLOPs = output elements × window elements";
constexpr std::string_view noArithmetic = "moves data; no arithmetic";

constexpr CostRule elementWise{"", Family::ElementWise, "1 FLOP an output element", perOutput<1>};
constexpr CostRule view{"", Family::Other, "a view or a copy; no arithmetic", none};

// The outermost operator with a rule is the one counted. So the rules for what a model calls (conv2d, lstm) make
// counts equal on every device, and those for kernels (cudnn_convolution) serve graphs that name them directly.
// docs/figures.md repeats these formulas.
constexpr auto rules = std::to_array<CostRule>({
    {"conv1d conv2d conv3d convolution _convolution _convolution_mode convolution_overrideable mkldnn_convolution "
     "cudnn_convolution cudnn_convolution_relu cudnn_convolution_add_relu miopen_convolution _conv_depthwise2d "
     "quantized::conv1d quantized::conv2d quantized::conv3d quantized::conv1d_relu quantized::conv2d_relu "
     "quantized::conv3d_relu quantized::conv1d_dynamic quantized::conv2d_dynamic quantized::conv3d_dynamic "
     "_quantized::conv2d _quantized::conv2d_relu _quantized::conv3d _quantized::conv3d_relu _slow_conv2d_forward "
     "slow_conv3d_forward slow_conv_dilated2d slow_conv_dilated3d conv_depthwise3d _nnpack_spatial_convolution",
     Family::Convolution, "MACs = output elements × input channels per group × kernel elements", work::convolution},
    {"conv_transpose1d conv_transpose2d conv_transpose3d cudnn_convolution_transpose quantized::conv_transpose1d "
     "quantized::conv_transpose2d quantized::conv_transpose3d quantized::conv_transpose1d_dynamic "
     "quantized::conv_transpose2d_dynamic quantized::conv_transpose3d_dynamic slow_conv_transpose2d "
     "slow_conv_transpose3d",
     Family::Convolution, "MACs = input elements × output channels per group × kernel elements",
     work::transposedConvolution},
    {"quantized::conv2d_add quantized::conv2d_add_relu", Family::Convolution,
     "a convolution, and 1 FLOP an output element for the sum", work::addedConvolution},
    {"torchvision::deform_conv2d", Family::Convolution, "a convolution, and 8 FLOPs for each point that it samples",
     work::deformableConvolution},
    {"conv_tbc", Family::Convolution, "MACs = output elements × input channels × kernel width",
     work::timeBatchConvolution},

    {"linear mkldnn_linear _weight_int8pack_mm _weight_int4pack_mm _weight_int4pack_mm_for_cpu quantized::linear "
     "quantized::linear_relu quantized::linear_dynamic quantized::linear_relu_dynamic quantized::linear_dynamic_fp16 "
     "quantized::linear_relu_dynamic_fp16 quantized::linear_dynamic_fp16_unpacked_weight quantized::linear_leaky_relu "
     "quantized::linear_tanh _quantized::linear _quantized::linear_dynamic quantized::int4mm_packed_weight_cpu "
     "_weight_int4pack_mm_with_scales_and_zeros _dyn_quant_matmul_4bit _mixed_dtypes_linear",
     Family::MatrixProduct, "MACs = output elements × input features", work::linear},
    {"bilinear", Family::MatrixProduct, "MACs = output elements × the features of both inputs", work::bilinear},
    {"matmul mm bmm mv dot vdot _int_mm _scaled_mm _scaled_mm_v2 _grouped_mm _scaled_grouped_mm _scaled_grouped_mm_v2 "
     "quantized::matmul",
     Family::MatrixProduct, "MACs = output elements × summed dimension", work::product},
    {"addmm baddbmm addmv _addmm_activation", Family::MatrixProduct, "MACs = output elements × summed dimension",
     work::addedProduct},
    {"_sparse_addmm _sparse_mm_reduce_impl hspmm sspaddmm", Family::MatrixProduct,
     "MACs = stored values × columns of the dense side", work::sparseProduct},
    {"sparse_sampled_addmm", Family::MatrixProduct, "MACs = stored values × summed dimension", work::sampledProduct},
    {"addbmm", Family::MatrixProduct, "MACs = batch × output elements × summed dimension", work::summedProducts},

    {"scaled_dot_product_attention _scaled_dot_product_attention_math _scaled_dot_product_flash_attention_for_cpu "
     "_scaled_dot_product_flash_attention _scaled_dot_product_efficient_attention _scaled_dot_product_cudnn_attention "
     "_scaled_dot_product_fused_attention_overrideable _cudnn_attention_forward",
     Family::Attention, attentionFormula, work::attention},
    {"_flash_attention_forward _efficient_attention_forward", Family::Attention, attentionFormula,
     work::tokenMajorAttention},
    {"_native_multi_head_attention", Family::Attention, "four projections and attention", work::multiHeadAttention},
    {"_transformer_encoder_layer_fwd", Family::Attention,
     "four projections, attention, two linear layers and two layer norms", work::encoderLayer},

    {"lstm gru rnn_tanh rnn_relu lstm_cell gru_cell rnn_tanh_cell rnn_relu_cell mkldnn_rnn_layer _cudnn_rnn miopen_rnn "
     "quantized_lstm quantized_gru quantized::quantized_lstm_cell_dynamic quantized::quantized_gru_cell_dynamic "
     "quantized::quantized_rnn_relu_cell_dynamic quantized::quantized_rnn_tanh_cell_dynamic",
     Family::Recurrent, "MACs = tokens × elements of the weight matrices; 2 FLOPs a row for the gates",
     work::recurrent},
    {"_thnn_fused_lstm_cell _thnn_fused_gru_cell", Family::Recurrent, "2 FLOPs a gate element, 3 with bias",
     work::recurrentGates},

    {"batch_norm instance_norm native_batch_norm _batch_norm_impl_index cudnn_batch_norm _native_batch_norm_legit "
     "_native_batch_norm_legit_functional _native_batch_norm_legit_no_training _batch_norm_no_update "
     "quantized_batch_norm quantized::batch_norm quantized::batch_norm_relu quantized::batch_norm1d "
     "quantized::batch_norm1d_relu quantized::batch_norm2d quantized::batch_norm2d_relu quantized::batch_norm3d "
     "quantized::batch_norm3d_relu batch_norm_elemt",
     Family::Normalisation, "2 FLOPs an element with running statistics, else 5, +1 for weight, +1 for bias",
     batchNorm},
    {"layer_norm native_layer_norm group_norm native_group_norm _batch_norm_with_update "
     "_batch_norm_with_update_functional quantized::layer_norm quantized::group_norm quantized::instance_norm",
     Family::Normalisation, "5 FLOPs an element, +1 for weight, +1 for bias", normalisation<work::normaliseFlops>},
    {"rms_norm _fused_rms_norm _weight_norm _weight_norm_interface renorm", Family::Normalisation,
     "3 FLOPs an element, +1 for weight", normalisation<3>},
    {"softmax _softmax log_softmax _log_softmax _safe_softmax _masked_softmax _sparse_softmax _sparse_log_softmax "
     "quantized::softmax",
     Family::Normalisation, "5 FLOPs an element", perInput<work::softmaxFlops>},

    {"max_pool1d max_pool1d_with_indices avg_pool1d quantized_max_pool1d quantized::max_pool1d", Family::Pooling,
     poolingFormula, pooling<1>},
    {"max_pool2d max_pool2d_with_indices avg_pool2d fractional_max_pool2d mkldnn_max_pool2d quantized_max_pool2d "
     "quantized::max_pool2d",
     Family::Pooling, poolingFormula, pooling<2>},
    {"max_pool3d max_pool3d_with_indices avg_pool3d fractional_max_pool3d mkldnn_max_pool3d quantized_max_pool3d",
     Family::Pooling, poolingFormula, pooling<3>},
    {"adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d _adaptive_avg_pool2d _adaptive_avg_pool3d "
     "adaptive_max_pool1d adaptive_max_pool2d adaptive_max_pool3d mkldnn_adaptive_avg_pool2d",
     Family::Pooling, "1 FLOP an input element", perInput<1>},
    {"upsample_nearest1d upsample_nearest2d upsample_nearest3d _upsample_nearest_exact1d _upsample_nearest_exact2d "
     "_upsample_nearest_exact3d max_unpool2d max_unpool3d",
     Family::Pooling, noArithmetic, none},
    {"upsample_linear1d", Family::Pooling, "4 FLOPs an output element", perOutput<4>},
    {"upsample_bilinear2d _upsample_bilinear2d_aa", Family::Pooling, "8 FLOPs an output element", perOutput<8>},
    {"upsample_trilinear3d", Family::Pooling, "16 FLOPs an output element", perOutput<16>},
    {"upsample_bicubic2d _upsample_bicubic2d_aa", Family::Pooling, "32 FLOPs an output element", perOutput<32>},
    {"grid_sampler grid_sampler_2d grid_sampler_3d", Family::Pooling, "2 FLOPs for each point interpolated between",
     gridSample},
    {"torchvision::roi_align torchvision::ps_roi_align torchvision::qroi_align torchvision::_roi_align_backward "
     "torchvision::_ps_roi_align_backward",
     Family::Pooling, "9 FLOPs for each point that it samples", regionAlignment, Reads::Gathered},
    {"torchvision::roi_pool torchvision::ps_roi_pool torchvision::_roi_pool_backward "
     "torchvision::_ps_roi_pool_backward",
     Family::Pooling, "1 FLOP an element of the feature map or the gradient", perInput<1>},
    {"affine_grid_generator", Family::Pooling, "6 FLOPs an output element", perOutput<6>},

    // Element-wise operators that LibTorch does not tag as such, in place or in the older versions that scripts use.
    {"abs celu copysign elu eq gcd ge gelu gt hardshrink hardsigmoid hardtanh heaviside lcm le leaky_relu lt mish ne "
     "rad2deg softplus softshrink threshold xlogy hardswish prelu _prelu_kernel log_sigmoid log_sigmoid_forward "
     "rrelu_with_noise floor_divide rsub masked_fill "
     "__lshift__ __rshift__ __ilshift__ __irshift__ polar quantize_per_tensor quantize_per_channel "
     "quantize_per_tensor_dynamic dequantize fake_quantize_per_tensor_affine fake_quantize_per_channel_affine "
     "quantized::add quantized::add_relu quantized::add_scalar quantized::mul quantized::mul_scalar "
     "quantized::hardswish quantized::relu6 quantized::leaky_relu quantized::sigmoid quantized::add_scalar_relu "
     "quantized::mul_relu quantized::mul_scalar_relu quantized::celu quantized::elu quantized::clamp quantized::prelu "
     "quantized::threshold _quantized::add fake_quantize_per_tensor_affine_cachemask "
     "fake_quantize_per_channel_affine_cachemask _fake_quantize_per_tensor_affine_cachemask_tensor_qparams "
     "_fake_quantize_learnable_per_tensor_affine _fake_quantize_learnable_per_channel_affine "
     "_fused_moving_avg_obs_fq_helper quantized_decomposed::quantize_per_tensor "
     "quantized_decomposed::quantize_per_channel quantized_decomposed::quantize_per_token "
     "quantized_decomposed::dequantize_per_tensor quantized_decomposed::dequantize_per_channel "
     "quantized_decomposed::dequantize_per_token quantized_decomposed::dequantize_per_channel_group "
     "rrelu_with_noise_functional _masked_scale",
     Family::ElementWise, elementWise.formula, perOutput<1>},
    {"glu _add_relu addr", Family::ElementWise, "2 FLOPs an output element", perOutput<2>},
    {"linalg_cross", Family::ElementWise, "3 FLOPs an output element", perOutput<3>},
    {"dropout native_dropout feature_dropout alpha_dropout feature_alpha_dropout", Family::ElementWise,
     "2 FLOPs an element in training, else nothing", dropout},
    {"equal allclose", Family::ElementWise, "1 FLOP an input element", perInput<1>},
    {"sum nansum mean prod max min amax amin aminmax argmax argmin all any _is_all_true _is_any_true count_nonzero "
     "cumsum cumprod cummax cummin trace col2im _aminmax _sparse_sum _sparse_csr_sum _sparse_csr_prod segment_reduce "
     "_choose_qparams_per_tensor quantized_decomposed::choose_qparams",
     Family::ElementWise, "1 FLOP an input element", reduction},
    {"norm native_norm linalg_vector_norm linalg__powsum", Family::ElementWise, "2 FLOPs an input element",
     perInput<2>},
    {"mse_loss smooth_l1_loss huber_loss dist", Family::ElementWise, "3 FLOPs an input element", perInput<3>},
    {"var std var_mean std_mean logsumexp logcumsumexp _logcumsumexp batch_norm_stats", Family::ElementWise,
     "4 FLOPs an input element", perInput<4>},
    {"binary_cross_entropy binary_cross_entropy_with_logits soft_margin_loss", Family::ElementWise,
     "6 FLOPs an input element", perInput<6>},
    {"scatter_add scatter_reduce index_add index_reduce", Family::ElementWise, "1 FLOP a source element", scatterAdd},
    {"embedding_bag _embedding_bag _embedding_bag_forward_only quantized::embedding_bag_byte "
     "quantized::embedding_bag_4bit quantized::embedding_bag_byte_rowwise_offsets "
     "quantized::embedding_bag_4bit_rowwise_offsets quantized::embedding_bag_2bit_rowwise_offsets",
     Family::Other, "FLOPs = indices × features", embeddingBag, Reads::Gathered},
    {"cdist _cdist_forward _euclidean_dist", Family::Other, "FLOPs = 3 × pairs × features", distances},
    {"_fft_c2c _fft_r2c _fft_c2r", Family::Other, "FLOPs = 5 N log2 N a transform, half for a real one", fourier},

    // The backward pass. Linear layers and matrix products need no rule here: their gradients are the plain matrix
    // products above.
    {"convolution_backward convolution_backward_overrideable", Family::Convolution,
     "the forward MACs, once for the input's gradient and once for the weight's", work::convolutionBackward},
    {"torchvision::_deform_conv2d_backward", Family::Convolution, "twice the forward MACs",
     work::deformableConvolutionBackward},
    {"_scaled_dot_product_flash_attention_for_cpu_backward _scaled_dot_product_flash_attention_backward "
     "_scaled_dot_product_efficient_attention_backward _scaled_dot_product_cudnn_attention_backward "
     "_scaled_dot_product_fused_attention_overrideable_backward",
     Family::Attention, "twice the forward MACs; scores that a kernel recomputes are not counted",
     work::attentionBackward},
    {"mkldnn_rnn_layer_backward _cudnn_rnn_backward miopen_rnn_backward", Family::Recurrent, "twice the forward work",
     work::recurrentBackward},
    {"_thnn_fused_lstm_cell_backward _thnn_fused_lstm_cell_backward_impl _thnn_fused_gru_cell_backward",
     Family::Recurrent, "8 FLOPs a gate element", perOutput<8>},
    {"native_batch_norm_backward batch_norm_backward cudnn_batch_norm_backward miopen_batch_norm_backward "
     "native_layer_norm_backward native_group_norm_backward _fused_rms_norm_backward _weight_norm_interface_backward",
     Family::Normalisation, "10 FLOPs an element", perInput<10>},
    {"_softmax_backward_data _log_softmax_backward_data _masked_softmax_backward", Family::Normalisation,
     "4 FLOPs an element", perInput<4>},
    {"max_pool2d_with_indices_backward max_pool3d_with_indices_backward max_pool2d_backward "
     "adaptive_max_pool2d_backward "
     "adaptive_max_pool3d_backward upsample_nearest1d_backward upsample_nearest2d_backward upsample_nearest3d_backward "
     "_upsample_nearest_exact1d_backward _upsample_nearest_exact2d_backward _upsample_nearest_exact3d_backward "
     "embedding_backward embedding_dense_backward _embedding_bag_backward unfold_backward reflection_pad1d_backward "
     "reflection_pad2d_backward reflection_pad3d_backward replication_pad1d_backward replication_pad2d_backward "
     "replication_pad3d_backward",
     Family::Pooling, "1 FLOP a gradient element", perInput<1>},
    {"avg_pool2d_backward avg_pool3d_backward _adaptive_avg_pool2d_backward _adaptive_avg_pool3d_backward",
     Family::Pooling, "1 FLOP an output element", perOutput<1>},
    {"upsample_linear1d_backward", Family::Pooling, "4 FLOPs a gradient element", perInput<4>},
    {"upsample_bilinear2d_backward _upsample_bilinear2d_aa_backward", Family::Pooling, "8 FLOPs a gradient element",
     perInput<8>},
    {"upsample_trilinear3d_backward grid_sampler_2d_backward cudnn_grid_sampler_backward", Family::Pooling,
     "16 FLOPs a gradient element", perInput<16>},
    {"upsample_bicubic2d_backward _upsample_bicubic2d_aa_backward grid_sampler_3d_backward", Family::Pooling,
     "32 FLOPs a gradient element", perInput<32>},
    {"elu_backward glu_backward hardshrink_backward hardsigmoid_backward hardswish_backward hardtanh_backward "
     "leaky_relu_backward log_sigmoid_backward mish_backward softplus_backward softshrink_backward "
     "_prelu_kernel_backward rrelu_with_noise_backward mse_loss_backward smooth_l1_loss_backward huber_loss_backward "
     "binary_cross_entropy_backward",
     Family::ElementWise, elementWise.formula, perOutput<1>},
    {"select_backward slice_backward diagonal_backward masked_scatter_backward nll_loss_backward nll_loss2d_backward",
     Family::Other, noArithmetic, none},

    {"embedding index _unsafe_index index_select gather take masked_select nll_loss_forward nll_loss2d_forward "
     "_unsafe_masked_index sparse_mask quantized::embedding_byte quantized::embedding_4bit",
     Family::Other, "looks values up; no arithmetic", none, Reads::Gathered},
    {"sort topk kthvalue median nanmedian mode _unique _unique2 unique_dim unique_consecutive nonzero nonzero_static "
     "searchsorted bucketize isin bincount histc histogram multinomial unique_dim_consecutive coalesce _coalesce "
     "torchvision::nms torchvision::qnms",
     Family::Other, "compares and selects; no arithmetic", none},
    {"clone contiguous to _to_copy cpu cat stack repeat repeat_interleave roll flip rot90 tril triu diag_embed "
     "block_diag pad constant_pad_nd reflection_pad1d reflection_pad2d reflection_pad3d replication_pad1d "
     "replication_pad2d replication_pad3d pixel_shuffle pixel_unshuffle channel_shuffle im2col scatter index_put "
     "_index_put_impl _unsafe_index_put index_copy index_fill masked_scatter put slice_scatter select_scatter "
     "diagonal_scatter as_strided_scatter complex one_hot _pack_padded_sequence _pad_packed_sequence to_mkldnn "
     "to_dense _to_dense int_repr _nested_tensor_from_mask _nested_tensor_from_mask_left_aligned to_padded_tensor "
     "_unsafe_view unsafe_split unsafe_split_with_sizes lift lift_fresh_copy view_copy permute_copy "
     "item is_nonzero _local_scalar_dense quantized::cat",
     Family::Other, noArithmetic, none},
    {"sparse_coo_tensor sparse_compressed_tensor _sparse_coo_tensor_with_dims _sparse_coo_tensor_with_dims_and_tensors "
     "_sparse_compressed_tensor_with_dims _to_sparse _to_sparse_csr _to_sparse_csc _to_sparse_bsr _to_sparse_bsc "
     "_convert_indices_from_coo_to_csr _convert_indices_from_csr_to_coo copy_sparse_to_sparse _spdiags "
     "_make_per_tensor_quantized_tensor _make_per_channel_quantized_tensor quantized::linear_prepack "
     "quantized::linear_prepack_fp16 quantized::linear_unpack quantized::conv1d_prepack quantized::conv2d_prepack "
     "quantized::conv3d_prepack quantized::conv2d_unpack _convert_weight_to_int4pack "
     "_convert_weight_to_int4pack_for_cpu mkldnn_reorder_conv2d_weight _mkldnn_reshape _mkldnn_transpose "
     "native_channel_shuffle _stack _chunk_cat _copy_from _copy_from_and_resize _pin_memory _lazy_clone "
     "quantized::cat_relu",
     Family::Other, "puts data in another form; no arithmetic", none},
    {"copy fill zero zeros ones full eye arange range linspace logspace scalar_tensor zeros_like ones_like full_like "
     "new_zeros new_ones new_full rand randn randint randperm rand_like randn_like randint_like bernoulli normal "
     "uniform random exponential hann_window hamming_window blackman_window bartlett_window kaiser_window "
     "tril_indices triu_indices fft_fftfreq fft_rfftfreq _efficientzerotensor binomial cauchy geometric log_normal "
     "poisson normal_functional _sample_dirichlet _standard_gamma",
     Family::Other, "fills a tensor; no arithmetic", none, Reads::AllButFirst},
    {"empty empty_like empty_strided empty_permuted new_empty new_empty_strided resize resize_as set "
     "_empty_affine_quantized sym_size sym_numel sym_stride sym_storage_offset sym_constrain_range "
     "sym_constrain_range_for_size _assert_scalar _assert_async _assert_tensor_metadata _print is_same_size "
     "q_scale q_zero_point qscheme _fused_sdp_choice q_per_channel_axis q_per_channel_scales q_per_channel_zero_points "
     "empty_quantized _empty_per_channel_affine_quantized _nnz sparse_dim dense_dim is_coalesced _coalesced "
     "sparse_resize sparse_resize_and_clear resize_as_sparse _validate_compressed_sparse_indices is_pinned is_set_to "
     "record_stream _has_same_storage_numel _linalg_check_errors _functional_assert_async _functional_assert_scalar "
     "_functional_sym_constrain_range _functional_sym_constrain_range_for_size _make_dep_token _resize_output "
     "torchvision::_cuda_version",
     Family::Other, "touches no data", none, Reads::Nothing},
});

} // namespace

std::span<const CostRule> costRules() {
    return rules;
}

const CostRule* findCostRule(const Operation& operation) {
    static const auto byName = [] {
        std::unordered_map<std::string_view, const CostRule*> index;
        for (const auto& rule : rules) {
            for (const auto name : split(rule.names, ' '))
                index.emplace(name, &rule);
        }
        return index;
    }();
    if (operation.traits.transformed.value_or(false))
        return nullptr;
    std::string name = shortOperatorName(operation.name);
    if (name.ends_with('_') && !name.ends_with("__"))
        name.pop_back();
    if (const auto found = byName.find(name); found != byName.end())
        return found->second;
    if (operation.traits.pointwise)
        return &elementWise;
    // Functionalization has a copying twin of every view, such as slice_copy.
    return operation.traits.view || (operation.name.starts_with("aten::") && name.ends_with("_copy")) ? &view : nullptr;
}

} // namespace layerscope
