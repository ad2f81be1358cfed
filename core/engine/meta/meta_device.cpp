#include "core/engine/meta/meta_device.h"

#include "core/engine/meta/meta_kernels.h"
#include "core/engine/runtime/memory_gauge.h"

#include <ATen/Context.h>
#include <ATen/EmptyTensor.h>
#include <ATen/ops/_scaled_dot_product_attention_math.h>
#include <ATen/ops/_scaled_dot_product_efficient_attention.h>
#include <ATen/ops/native_dropout.h>
#include <torch/library.h>

namespace layerscope {

namespace {

/// Replaces LibTorch's resize_, which changes a meta storage's size without calling the allocator.
const at::Tensor& resize(const at::Tensor& self, at::IntArrayRef size, std::optional<at::MemoryFormat> format) {
    const c10::Storage& storage = self.storage();
    if (const auto bytes = at::detail::computeStorageNbytesContiguous(size, self.itemsize(), self.storage_offset());
        bytes > storage.nbytes()) {
        storage.set_data_ptr_noswap(c10::GetAllocator(at::kMeta)->allocate(bytes));
        storage.set_nbytes(bytes);
    }
    if (self.sizes() != size)
        self.unsafeGetTensorImpl()->set_sizes_contiguous(size);
    if (format)
        self.unsafeGetTensorImpl()->empty_tensor_restride(*format);
    return self;
}

/// A GPU keeps a mask of one byte an element, where the CPU keeps one of the input's type.
at::Tensor dropout(const at::Tensor& input, double probability, bool train) {
    TORCH_CHECK(probability >= 0 && probability <= 1, "The probability of dropout must be between 0 and 1.");
    return train && probability > 0 && input.numel() > 0 ? std::get<0>(at::native_dropout(input, probability, true))
                                                         : input;
}

bool fusesBFloat16 = true;

/// Whether a GPU has a fused kernel for this attention call: flash attention, or else the memory-efficient kernel.
bool fuses(const at::Tensor& query, const at::Tensor& key, const at::Tensor& value, bool masked) {
    if (!at::globalContext().userEnabledFlashSDP() || (query.scalar_type() == at::kBFloat16 && !fusesBFloat16))
        return false;
    if (query.dim() != 4 || key.dim() != 4 || value.dim() != 4 || query.itemsize() > 4 || query.stride(3) != 1 ||
        key.stride(3) != 1 || value.stride(3) != 1)
        return false;
    const std::int64_t alignment = 16 / static_cast<std::int64_t>(query.itemsize());
    const bool flash = query.itemsize() == 2 && !masked && query.size(3) <= 256 && query.size(3) == value.size(3);
    return query.size(0) == key.size(0) && (flash || (query.size(1) == key.size(1) && query.size(3) % alignment == 0 &&
                                                      value.size(3) % alignment == 0));
}

at::Tensor attention(const at::Tensor& query, const at::Tensor& key, const at::Tensor& value,
                     const std::optional<at::Tensor>& mask, double dropout, bool causal, std::optional<double> scale,
                     bool grouped) {
    std::optional<at::Tensor> bias = mask && mask->defined() ? mask : std::nullopt;
    if (bias && bias->scalar_type() == at::kBool)
        bias = query.new_empty(bias->sizes());
    if (!fuses(query, key, value, bias.has_value()))
        return std::get<0>(at::_scaled_dot_product_attention_math(query, key, value, bias, dropout, causal,
                                                                  std::nullopt, scale, grouped));
    TORCH_CHECK(query.size(3) == key.size(3) && key.size(2) == value.size(2),
                "The shapes of query, key and value do not fit.");
    if (bias)
        bias = bias->expand({query.size(0), query.size(1), query.size(2), key.size(2)});
    // Flash and memory-efficient attention save the same tensors for the backward pass, so one stands for both.
    const bool needsGradient =
        c10::GradMode::is_enabled() && (query.requires_grad() || key.requires_grad() || value.requires_grad());
    return std::get<0>(
        at::_scaled_dot_product_efficient_attention(query, key, value, bias, needsGradient, dropout, causal, scale));
}

struct Quiet : c10::WarningHandler {
    void process(const c10::Warning& /*warning*/) override {}
};

bool prepare() {
    Quiet quiet; // silences the warnings about overridden kernels
    const c10::WarningUtils::WarningHandlerGuard guard(&quiet);
    countMetaMemory();
    // Never destroyed, because destroying it would unregister the kernels.
    auto& kernels = *new torch::Library(torch::Library::IMPL, "aten", c10::DispatchKey::Meta, __FILE__, __LINE__);
    kernels.impl("resize_", resize);
    addShapeRules(kernels);
    addMissingKernels(kernels, "aten");
    // Its own shape rules are written in Python.
    addMissingKernels(
        *new torch::Library(torch::Library::IMPL, "torchvision", c10::DispatchKey::Meta, __FILE__, __LINE__),
        "torchvision");
    auto& composites =
        *new torch::Library(torch::Library::IMPL, "aten", c10::DispatchKey::AutogradMeta, __FILE__, __LINE__);
    composites.impl("dropout", dropout);
    composites.impl("scaled_dot_product_attention", attention);
    addAutocastKernels();
    return true;
}

} // namespace

void unfuseBFloat16Attention() {
    fusesBFloat16 = false;
}

void prepareMetaDevice() {
    [[maybe_unused]] static const bool prepared = prepare();
}

} // namespace layerscope
