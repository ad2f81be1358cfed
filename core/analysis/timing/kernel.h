// One piece of work that a GPU is given, as far as its time depends on it. It is the same for every card.
#pragma once

#include "core/base/names.h"
#include "core/model/tensors/dtype.h"

#include <array>

namespace layerscope {

/// Kernels of one kind share their constants.
enum class KernelKind {
    Product,
    BatchedProduct,
    Convolution,
    PointConvolution,
    GroupedConvolution,
    Attention,
    Recurrent,
    // Tensor cores serve none of those below.
    DepthwiseConvolution,
    /// cuDNN's copies to and from channels-last, around a convolution on tensor cores.
    Relayout,
    BatchNorm,
    LayerNorm,
    GroupNorm,
    Softmax,
    Pooling,
    Reduction,
    ElementWise,
    Copy,
    /// Joining, padding, rolling and looking up.
    Gather,
};

constexpr auto namesOf(KernelKind /*kind*/) {
    // clang-format off
    return std::to_array<EnumName>({
        {"product"}, {"batched product"}, {"convolution"}, {"1x1 convolution"}, {"grouped convolution"}, {"attention"},
        {"recurrent"}, {"depthwise convolution"}, {"relayout"}, {"batch norm"}, {"layer norm"}, {"group norm"},
        {"softmax"}, {"pooling"}, {"reduction"}, {"element-wise"}, {"copy"}, {"gather"}});
    // clang-format on
}

/// What makes a kernel slower or quicker than others of its kind. Each is 0 where it does not apply, and about 1 where
/// it clearly does.
enum class Trait {
    /// Always 1.
    Base,
    Half,
    Backward,
    /// Few terms in each sum, or short rows.
    Short,
    /// Few outputs side by side, so that tiles stay partly empty.
    Narrow,
    /// Sizes that are no multiple of eight.
    Misaligned,
    /// A window larger than three by three.
    Window,
    Strided,
    SmallPlanes,
    ChannelsLast,
    /// Operands that are sliced, broadcast or of mixed types, and so not read as vectors.
    Uneven,
    /// Neighbouring threads read far apart.
    Transposed,
    /// A mask, a bias, or statistics of its own.
    Extra,
    // Those below depend on the card too.
    TensorCores,
    /// Too little work for all multiprocessors.
    Underfilled,
    /// Its tensors fit in the cache.
    Cached,
    /// The card has little power for each multiprocessor, and lowers its clock.
    PowerLimited,
    /// Its tensor cores are far quicker than its other cores, and so harder to keep fed.
    WideCores,
};

constexpr auto namesOf(Trait /*trait*/) {
    // clang-format off
    return std::to_array<EnumName>({
        {"base"}, {"half"}, {"backward"}, {"short"}, {"narrow"}, {"misaligned"}, {"window"}, {"strided"},
        {"small planes"}, {"channels last"}, {"uneven"}, {"transposed"}, {"extra"}, {"tensor cores"}, {"underfilled"},
        {"cached"}, {"power limited"}, {"wide cores"}});
    // clang-format on
}

constexpr std::size_t kindCount = namesOf(KernelKind()).size();
constexpr std::size_t traitCount = namesOf(Trait()).size();

struct Kernel {
    KernelKind kind = KernelKind::ElementWise;
    DType dtype = DType::Float32;
    double flops = 0;
    /// Read and written.
    double bytes = 0;
    /// Blocks of threads that can run side by side.
    double blocks = 1;
    /// More than one for what must run step after step.
    double launches = 1;
    std::array<float, traitCount> traits{1};

    void set(Trait trait, double value) { traits.at(static_cast<std::size_t>(trait)) = static_cast<float>(value); }
    bool isHalf() const { return dtype == DType::Float16 || dtype == DType::BFloat16; }
    bool operator==(const Kernel&) const = default;
};

} // namespace layerscope
