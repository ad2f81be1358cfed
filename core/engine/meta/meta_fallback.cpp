// Finds the output shapes of an operator with no meta kernel, by running its CPU kernel on small tensors of zeros.
#include "core/base/text.h"
#include "core/engine/meta/meta_kernels.h"
#include "core/engine/runtime/task_failure.h"
#include "core/engine/runtime/tensors.h"

#include <ATen/ExpandUtils.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/zeros.h>
#include <ATen/record_function.h>
#include <torch/library.h>

#include <algorithm>
#include <iterator>
#include <set>

namespace layerscope {

namespace {

using Values = std::vector<c10::IValue>;
using Sizes = std::vector<std::int64_t>;

/// Whether the operator's result depends on its input's values. Running it on zeros would give false shapes or
/// branches.
bool dependsOnValues(const c10::OperatorHandle& handle) {
    const auto& returns = handle.schema().returns();
    const auto isTensor = [](const c10::Argument& result) { return result.type()->kind() == c10::TensorType::Kind; };
    const std::string& name = handle.schema().name();
    const auto named = [&](std::string_view word) { return contains(name, word); };
    const auto words = split("unique nonzero nested sparse quantize _ctc_loss bincount masked_select repeat_interleave "
                             "segment_reduce _padded _jagged lstsq ::set_ nms",
                             ' ');
    return handle.hasTag(at::Tag::data_dependent_output) || handle.hasTag(at::Tag::dynamic_output_shape) ||
           !std::all_of(returns.begin(), returns.end(), isTensor) || std::any_of(words.begin(), words.end(), named);
}

/// The arguments for the CPU, with each tensor in the size that `resized` gives it. Outputs start empty.
Values standIns(const c10::FunctionSchema& schema, const Values& arguments, bool ones,
                const std::function<Sizes(const at::Tensor&)>& resized) {
    constexpr std::int64_t mostBytes = std::int64_t{1} << 28;
    const auto standIn = [&](const c10::IValue& value) -> c10::IValue {
        if (!value.isTensor() || !value.toTensor().is_meta())
            return value.isDevice() ? c10::Device(at::kCPU) : value;
        const Sizes sizes = resized(value.toTensor());
        if (c10::multiply_integers(sizes) >= mostBytes / 4)
            throw MissingShapeRule(schema.name() + " has no rule for its shapes.");
        return ones ? at::ones(sizes, value.toTensor().scalar_type())
                    : at::zeros(sizes, value.toTensor().scalar_type());
    };
    Values values;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
        if (schema.arguments()[i].is_out()) {
            values.emplace_back(at::empty({0}, arguments[i].toTensor().scalar_type()));
        } else if (arguments[i].isList()) {
            c10::impl::GenericList list(arguments[i].toList().elementType());
            for (const auto& item : arguments[i].toListRef())
                list.push_back(standIn(item));
            values.emplace_back(list);
        } else {
            values.push_back(standIn(arguments[i]));
        }
    }
    return values;
}

/// An undefined output has the dtype Unknown.
std::vector<TensorSpec> runOnCpu(const c10::OperatorHandle& handle, Values values) {
    handle.callBoxed(values);
    std::vector<TensorSpec> specs;
    for (const auto& value : values)
        specs.push_back(value.toTensor().defined() ? specOf(value.toTensor()) : TensorSpec{{}, DType::Unknown});
    return specs;
}

std::vector<TensorSpec> pointwiseOutputs(const c10::OperatorHandle& handle, const Values& arguments) {
    Sizes broadcast;
    auto specs = runOnCpu(handle, standIns(handle.schema(), arguments, true, [&](const at::Tensor& tensor) {
                              broadcast = at::infer_size(broadcast, tensor.sizes());
                              return Sizes(tensor.dim(), 1);
                          }));
    for (auto& spec : specs)
        spec.shape = broadcast;
    return specs;
}

/// Runs three small batches, and extrapolates the output sizes if they are linear in the batch size; else unset.
std::optional<std::vector<TensorSpec>> extrapolatedOutputs(const c10::OperatorHandle& handle, const Values& arguments,
                                                           std::int64_t batch, std::int64_t leastDimensions) {
    const auto at = [&](std::int64_t samples) {
        return runOnCpu(handle, standIns(handle.schema(), arguments, false, [&](const at::Tensor& tensor) {
                            Sizes sizes = tensor.sizes().vec();
                            if (tensor.dim() >= leastDimensions && sizes[0] == batch)
                                sizes[0] = samples;
                            return sizes;
                        }));
    };
    try {
        auto specs = at(2);
        const auto three = at(3);
        const auto four = at(4);
        for (std::size_t i = 0; i < specs.size(); ++i) {
            for (std::size_t j = 0; j < specs[i].shape.size(); ++j) {
                const std::int64_t step = three[i].shape.at(j) - specs[i].shape[j];
                if (four[i].shape.at(j) - three[i].shape[j] != step)
                    return std::nullopt;
                specs[i].shape[j] += step * (batch - 2);
            }
        }
        return specs;
    } catch (const std::exception&) {
        return std::nullopt;
    }
}

/// Puts `small` in place of every larger size but `kept`, in the tensors and in the numbers that repeat their sizes.
std::vector<TensorSpec> outputsAtSmallSizes(const c10::OperatorHandle& handle, Values arguments,
                                            const std::set<std::int64_t>& large, std::int64_t small,
                                            std::int64_t kept) {
    const auto shrunk = [&](Sizes sizes) {
        std::ranges::replace_if(
            sizes, [&](std::int64_t size) { return size != kept && large.contains(size); }, small);
        return sizes;
    };
    for (c10::IValue& argument : arguments) {
        if (argument.isIntList())
            argument = shrunk(argument.toIntVector());
        else if (argument.isInt())
            argument = shrunk({argument.toInt()})[0];
    }
    return runOnCpu(handle, standIns(handle.schema(), arguments, false,
                                     [&](const at::Tensor& tensor) { return shrunk(tensor.sizes().vec()); }));
}

/// Runs it with one size at a time as it really is, and the others small. That tells each size of an output that
/// follows from only one size of the inputs. Unset if one follows from several, or if it refuses the small ones.
std::optional<std::vector<TensorSpec>> outputsSizeBySize(const c10::OperatorHandle& handle, const Values& arguments,
                                                         const std::set<std::int64_t>& large, std::int64_t small) try {
    const auto base = outputsAtSmallSizes(handle, arguments, large, small, 0);
    auto specs = base;
    for (const std::int64_t size : large) {
        const auto probed = outputsAtSmallSizes(handle, arguments, large, small, size);
        for (std::size_t i = 0; i < base.size(); ++i) {
            for (std::size_t j = 0; j < base[i].shape.size(); ++j) {
                if (probed[i].shape.at(j) == base[i].shape[j])
                    continue;
                if (specs[i].shape[j] != base[i].shape[j])
                    return std::nullopt;
                specs[i].shape[j] = probed[i].shape[j];
            }
        }
    }
    return specs;
} catch (const std::exception&) {
    return std::nullopt;
}

/// Unset if the tensors are small already, or if small ones do not tell.
std::optional<std::vector<TensorSpec>> outputsFromSmallTensors(const c10::OperatorHandle& handle,
                                                               const Values& arguments) {
    std::vector<at::Tensor> tensors;
    for (const c10::IValue& argument : arguments)
        std::ranges::copy(tensorsIn(argument), std::back_inserter(tensors));
    if (std::ranges::none_of(tensors, [](const at::Tensor& it) { return it.numel() > 1 << 20; }))
        return std::nullopt;
    for (const std::int64_t small : {8, 64}) { // a window or a count may need more than 8
        std::set<std::int64_t> large;
        for (const at::Tensor& tensor : tensors)
            std::ranges::copy_if(tensor.sizes(), std::inserter(large, large.end()),
                                 [&](std::int64_t size) { return size > 2 * small; });
        // An answer that depends on the stand-in, as the lesser of two sizes would, is none.
        if (auto specs = outputsSizeBySize(handle, arguments, large, small);
            specs && specs == outputsSizeBySize(handle, arguments, large, 2 * small))
            return specs;
    }
    return std::nullopt;
}

std::vector<TensorSpec> findOutputs(const c10::OperatorHandle& handle, const Values& arguments) {
    // These two lack the tag, and one of them refuses zeros.
    if (handle.hasTag(at::Tag::pointwise) || isOneOf(handle.schema().name(), "aten::where aten::floor_divide"))
        return pointwiseOutputs(handle, arguments);
    const at::Tensor first = !arguments.empty() && arguments[0].isTensor() ? arguments[0].toTensor() : at::Tensor();
    if (first.defined() && first.numel() > 1 << 20 && first.size(0) > 9) {
        for (const std::int64_t leastDimensions :
             {std::int64_t{1}, first.dim()}) { // a weight may share the batch's size
            if (auto specs = extrapolatedOutputs(handle, arguments, first.size(0), leastDimensions))
                return *specs;
        }
    }
    if (auto specs = outputsFromSmallTensors(handle, arguments))
        return *specs;
    return runOnCpu(handle, standIns(handle.schema(), arguments, false,
                                     [](const at::Tensor& tensor) { return tensor.sizes().vec(); }));
}

const std::vector<TensorSpec>& outputsOf(const c10::OperatorHandle& handle, const Values& arguments) {
    static std::unordered_map<std::string, std::vector<TensorSpec>> known;
    std::ostringstream key;
    key << handle.operator_name();
    for (const auto& argument : arguments) {
        const auto tensors = tensorsIn(argument);
        for (const auto& tensor : tensors)
            key << tensor.sizes() << tensor.scalar_type();
        (tensors.empty() && !argument.isTensor() ? key << argument : key) << ',';
    }
    const auto found = known.find(key.str());
    return found != known.end() ? found->second : known[key.str()] = findOutputs(handle, arguments);
}

/// The argument that this result is, if the operator writes to it.
std::optional<std::size_t> writtenArgument(const c10::FunctionSchema& schema, std::size_t result) {
    const c10::AliasInfo* alias = schema.returns()[result].alias_info();
    for (std::size_t i = 0; alias && i < schema.arguments().size(); ++i) {
        if (const c10::AliasInfo* own = schema.arguments()[i].alias_info(); own && *own == *alias)
            return i;
    }
    return std::nullopt;
}

void fallBack(const c10::OperatorHandle& handle, torch::jit::Stack* stack) {
    const at::DisableRecordFunctionGuard unrecorded;
    const c10::impl::ExcludeDispatchKeyGuard belowAutograd(c10::autograd_dispatch_keyset);
    const c10::FunctionSchema& schema = handle.schema();
    const Values arguments = torch::jit::pop(*stack, schema.arguments().size());
    for (std::size_t i = 0; i < schema.returns().size(); ++i) {
        const auto written = writtenArgument(schema, i);
        if (written && !schema.arguments()[*written].is_out()) {
            stack->push_back(arguments[*written]);
            continue;
        }
        const TensorSpec& spec = outputsOf(handle, arguments).at(i);
        const auto alike = std::find_if(arguments.begin(), arguments.end(), [&](const c10::IValue& it) {
            return it.isTensor() && it.toTensor().is_meta() && it.toTensor().sizes() == spec.shape;
        });
        if (written)
            stack->emplace_back(arguments[*written].toTensor().resize_(spec.shape));
        else if (spec.dtype == DType::Unknown)
            stack->emplace_back(at::Tensor());
        // A pointwise operator keeps its input's layout.
        else if (handle.hasTag(at::Tag::pointwise) && alike != arguments.end())
            stack->emplace_back(at::empty_like(alike->toTensor(), toScalarType(spec.dtype)));
        else
            stack->emplace_back(at::empty(spec.shape, at::device(at::kMeta).dtype(toScalarType(spec.dtype))));
    }
}

} // namespace

void addMissingKernels(torch::Library& kernels, const std::string& space) {
    using Key = c10::DispatchKey;
    auto& dispatcher = c10::Dispatcher::singleton();
    for (const auto& name : dispatcher.getAllOpNames()) {
        const auto handle = name.name.starts_with(space + "::") ? dispatcher.findSchema(name) : std::nullopt;
        const auto has = [&](Key key) { return handle->hasKernelForDispatchKey(key); };
        if (!handle || !has(Key::CPU) || has(Key::Meta) || has(Key::CompositeExplicitAutograd) ||
            has(Key::CompositeExplicitAutogradNonFunctional) || has(Key::CompositeImplicitAutograd) ||
            dependsOnValues(*handle))
            continue;
        kernels.impl(c10::toString(name).c_str(), torch::CppFunction::makeFromBoxedFunction<fallBack>());
    }
}

} // namespace layerscope
