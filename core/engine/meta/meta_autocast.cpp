// CUDA's autocast rules for meta tensors, from LibTorch's own lists of operators.
#include "core/engine/meta/meta_device.h"
#include "core/engine/meta/meta_kernels.h"
#include "core/engine/runtime/tensors.h"

#include <ATen/autocast_mode.h>
#include <torch/library.h>

#include <span>

namespace layerscope {

namespace {

/// The meta device has no autocast key, so this one, which is otherwise unused, is switched on for the whole thread.
constexpr auto key = c10::DispatchKey::AutocastIPU;

enum class Policy { Lower, Float, FloatResult, Widest };

thread_local std::optional<c10::ScalarType> lowerPrecision;
thread_local std::vector<std::pair<at::Tensor, at::Tensor>> castWeights;

bool isEligible(const at::Tensor& tensor) {
    return tensor.is_meta() && tensor.is_floating_point() && tensor.scalar_type() != at::kDouble;
}

c10::IValue cast(const c10::IValue& value, c10::ScalarType type) {
    if (value.isTensorList()) {
        c10::List<at::Tensor> list;
        for (const auto& item : value.toListRef())
            list.push_back(cast(item, type).toTensor());
        return list;
    }
    if (!value.isTensor() || !isEligible(value.toTensor()) || value.toTensor().scalar_type() == type)
        return value;
    const at::Tensor& tensor = value.toTensor();
    if (type == at::kFloat || !tensor.requires_grad() || !tensor.is_leaf() || tensor.is_view())
        return tensor.to(type);
    const auto known = std::find_if(castWeights.begin(), castWeights.end(),
                                    [&](const auto& pair) { return pair.first.is_same(tensor); });
    return known != castWeights.end() ? known->second : castWeights.emplace_back(tensor, tensor.to(type)).second;
}

template <Policy policy>
void autocast(const c10::OperatorHandle& handle, c10::DispatchKeySet keys, torch::jit::Stack* stack) {
    const c10::impl::ExcludeDispatchKeyGuard once(key);
    const std::span values(stack->end() - std::ssize(handle.schema().arguments()), stack->end());
    c10::ScalarType type = policy == Policy::Float ? at::kFloat : lowerPrecision.value_or(at::kFloat);
    for (const auto& value : values) {
        for (const auto& tensor : policy == Policy::Widest ? tensorsIn(value) : std::vector<at::Tensor>())
            type = isEligible(tensor) && tensor.scalar_type() == at::kFloat ? at::kFloat : type;
    }
    if (policy != Policy::FloatResult) {
        for (auto& value : values)
            value = cast(value, type);
    } else if (const auto dtype = handle.schema().argumentIndexWithName("dtype");
               dtype && values[*dtype].isNone() && isEligible(values[0].toTensor())) {
        values[*dtype] = at::kFloat;
    }
    handle.redispatchBoxed(keys & c10::DispatchKeySet(c10::DispatchKeySet::FULL_AFTER, key), stack);
}

} // namespace

void addAutocastKernels() {
    auto& others = *new torch::Library(torch::Library::IMPL, "_", key, __FILE__, __LINE__); // never destroyed
    others.fallback(torch::CppFunction::makeFallthrough());
    auto& kernels = *new torch::Library(torch::Library::IMPL, "aten", key, __FILE__, __LINE__);

// NOLINTBEGIN(bugprone-suspicious-missing-comma): a name and its overload are joined on purpose
#define NAME_OF(name, ...) #name __VA_OPT__("." #__VA_ARGS__),
    for (const char* name : {AT_FORALL_LOWER_PRECISION_FP(NAME_OF)})
        kernels.impl(name, torch::CppFunction::makeFromBoxedFunction<autocast<Policy::Lower>>());
    for (const char* name : {AT_FORALL_FP32(NAME_OF) "norm.Scalar", "norm.ScalarOpt_dim"})
        kernels.impl(name, torch::CppFunction::makeFromBoxedFunction<autocast<Policy::Float>>());
    for (const char* name : {AT_FORALL_FP32_SET_OPT_DTYPE(NAME_OF)})
        kernels.impl(name, torch::CppFunction::makeFromBoxedFunction<autocast<Policy::FloatResult>>());
    for (const char* name : {AT_FORALL_PROMOTE(NAME_OF)})
        kernels.impl(name, torch::CppFunction::makeFromBoxedFunction<autocast<Policy::Widest>>());
#undef NAME_OF
    // NOLINTEND(bugprone-suspicious-missing-comma)
}

std::optional<c10::ScalarType> metaAutocast() {
    return lowerPrecision;
}

void setMetaAutocast(std::optional<c10::ScalarType> dtype) {
    lowerPrecision = dtype;
    c10::impl::tls_set_dispatch_key_included(key, dtype.has_value());
    c10::impl::tls_set_dispatch_key_excluded(key, !dtype);
}

void clearMetaAutocastCache() {
    castWeights.clear();
}

} // namespace layerscope
