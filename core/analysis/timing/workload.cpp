#include "core/analysis/timing/workload.h"

#include "core/analysis/costs/cost_rules.h"
#include "core/analysis/costs/operation_costs.h"
#include "core/analysis/costs/repeats.h"
#include "core/base/text.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace layerscope {
namespace {

/// Fitted to the published times of small batches that launching bounds. docs/forecast.md has the figures.
double hostMicroseconds(const Kernel& kernel) {
    switch (kernel.kind) {
    case KernelKind::Relayout:
        return 0; // within its convolution's call
    case KernelKind::Convolution:
    case KernelKind::PointConvolution:
    case KernelKind::GroupedConvolution:
    case KernelKind::DepthwiseConvolution:
        return 43;
    case KernelKind::Product:
    case KernelKind::BatchedProduct:
    case KernelKind::Attention:
        return 38 + 4 * kernel.launches;
    case KernelKind::BatchNorm:
        return 29 + 4 * kernel.launches;
    default:
        return 8 + 4 * kernel.launches;
    }
}

/// Python's share of every call, also of one that launches nothing.
constexpr double callMicroseconds = 8;

std::vector<const TensorUse*> operandsOf(const Operation& operation) {
    std::vector<const TensorUse*> operands;
    for (const Argument& argument : operation.arguments) {
        for (const TensorUse& tensor : argument.tensors) {
            if (!tensor.spec.shape.empty())
                operands.push_back(&tensor);
        }
    }
    return operands;
}

KernelKind kindByName(const std::string& name, Family family, const Operation& operation) {
    if (family == Family::Normalisation)
        return contains(name, "softmax")      ? KernelKind::Softmax
               : contains(name, "batch_norm") ? KernelKind::BatchNorm
               : contains(name, "group_norm") ? KernelKind::GroupNorm
                                              : KernelKind::LayerNorm;
    if (family == Family::Pooling)
        return KernelKind::Pooling;
    if (isOneOf(name, "clone _to_copy copy_"))
        return KernelKind::Copy;
    const auto operands = operandsOf(operation);
    if (family != Family::ElementWise)
        return operands.empty() ? KernelKind::ElementWise : KernelKind::Gather;
    const bool shrinks = !operands.empty() && !operation.outputs.empty() &&
                         operation.outputs[0].spec.elements() < operands[0]->spec.elements();
    return shrinks ? KernelKind::Reduction : KernelKind::ElementWise;
}

/// An element-wise kernel is quickest where all its tensors have one shape, type and layout.
void setAccessTraits(Kernel& kernel, const std::vector<const TensorUse*>& operands, const TensorUse& output) {
    const auto isTurned = [](const TensorUse& use) {
        return use.layout == MemoryOrder::ChannelsLast || use.layout == MemoryOrder::Transposed;
    };
    for (const TensorUse* operand : operands) {
        const bool isWhole = operand->bytes == operand->spec.bytes() && operand->spec.shape == output.spec.shape;
        if (isWhole && isTurned(*operand) != isTurned(output))
            kernel.set(Trait::Transposed, 1);
        else if (!isWhole || operand->layout != output.layout)
            kernel.set(Trait::Uneven, 1);
        if (operand->spec.dtype != output.spec.dtype)
            kernel.set(Trait::Extra, 1);
    }
}

Kernels streamingKernels(const Operation& operation, Kernel kernel, Family family) {
    const auto operands = operandsOf(operation);
    kernel.kind = kindByName(shortOperatorName(operation.name), family, operation);
    if (operands.empty() || operation.outputs.empty())
        return {kernel};
    const TensorUse& input = *operands[0];
    const TensorUse& output = operation.outputs[0];
    const auto elements = static_cast<double>(std::max(input.spec.elements(), output.spec.elements()));
    kernel.flops = std::max(kernel.flops, elements);
    kernel.blocks = std::ceil(elements / 1024);
    if (kernel.kind == KernelKind::ElementWise || kernel.kind == KernelKind::Copy) {
        setAccessTraits(kernel, operands, output);
        return {kernel};
    }
    kernel.dtype = input.spec.dtype;
    kernel.set(Trait::ChannelsLast, input.layout == MemoryOrder::ChannelsLast);
    if (kernel.kind != KernelKind::LayerNorm && kernel.kind != KernelKind::Softmax) {
        kernel.set(Trait::Transposed, input.layout == MemoryOrder::Transposed);
        kernel.set(Trait::SmallPlanes, input.spec.shape.size() > 3 ? smallness(input.spec.shape.back(), 8) : 0);
        kernel.set(Trait::Extra, Operands(operation).integer("training") != 0);
        return {kernel};
    }
    kernel.set(Trait::ChannelsLast, 0);
    kernel.set(Trait::Short, smallness(input.spec.shape.back(), 256));
    if (!input.layout)
        return {kernel};
    // These work on whole rows, and make them contiguous first.
    Kernel copy = streamingKernel(KernelKind::Copy, kernel.dtype, elements, 2 * static_cast<double>(input.bytes));
    copy.set(input.layout == MemoryOrder::Rows ? Trait::Uneven : Trait::Transposed, 1);
    return {copy, kernel};
}

bool worksOnLists(const Operation& operation) {
    return contains(operation.name, "_foreach_") ||
           isOneOf(shortOperatorName(operation.name), "_fused_adam_ _fused_adamw_ _fused_sgd_ _fused_adagrad_");
}

/// An optimizer's operator works on many tensors in each launch.
Kernel optimizerKernel(const Operation& operation) {
    constexpr double tensorsInALaunch = 48;
    double bytes = 0;
    for (const TensorUse* operand : operandsOf(operation))
        bytes += static_cast<double>(operand->bytes);
    const auto& written = Operands(operation).tensors(0);
    const double lists = contains(operation.name, "_fused_adam") ? 3 : 1; // it writes its two averages too
    for (const TensorUse& tensor : written)
        bytes += lists * static_cast<double>(tensor.bytes);
    Kernel kernel = streamingKernel(KernelKind::ElementWise, written[0].spec.dtype, bytes / 12, bytes);
    kernel.launches = std::ceil(static_cast<double>(written.size()) / tensorsInALaunch);
    return kernel;
}

/// Of an operator that is a kernel itself, without the casts of its operands.
Kernels ownKernels(Nest nest, const Dataflow& dataflow) {
    const Operation& operation = nest[0];
    const CountedOperation counted = countNest(nest.first(1), dataflow);
    const Costs& costs = counted.costs;
    try {
        if (worksOnLists(operation))
            return {optimizerKernel(operation)};
        if (costs.writtenBytes == 0)
            return {};
        const Kernel plain{.dtype = operation.outputs.at(0).spec.dtype,
                           .flops = static_cast<double>(costs.macs > 0 ? 2 * costs.macs : costs.flops),
                           .bytes = static_cast<double>(costs.readBytes + costs.writtenBytes),
                           .blocks = std::ceil(static_cast<double>(costs.writtenBytes) / 4096)};
        const Family family = counted.family;
        return family == Family::Convolution     ? convolutionKernels(operation, plain)
               : family == Family::MatrixProduct ? productKernels(operation, plain)
               : family == Family::Attention     ? attentionKernels(operation, plain)
               : family == Family::Recurrent     ? recurrentKernels(operation, plain)
                                                 : streamingKernels(operation, plain, family);
    } catch (const std::out_of_range&) { // its operands are not the usual ones
        return {{.kind = costs.macs > 0 ? KernelKind::Product : KernelKind::Gather,
                 .flops = static_cast<double>(costs.flops),
                 .bytes = static_cast<double>(costs.readBytes + costs.writtenBytes),
                 .blocks = 1024}};
    }
}

void addKernels(Nest nest, const Dataflow& dataflow, Kernels& kernels) {
    const Operation& operation = nest[0];
    const std::string name = shortOperatorName(operation.name);
    // These call other operators on shapes alone, but are one kernel on a GPU.
    const bool isFused = isOneOf(name, "softmax log_softmax rms_norm lstm gru rnn_tanh rnn_relu");
    const bool isKernel = isFused || (!operation.traits.composite && (findCostRule(operation) || nest.size() == 1)) ||
                          worksOnLists(operation);
    for (Nest rest = nest.subspan(1); !rest.empty();) {
        const Nest inner = firstNest(rest);
        const bool isCast = inner[0].name == "aten::to" && !isFused && name != "_to_copy";
        if (!isKernel || isCast)
            addKernels(inner, dataflow, kernels);
        rest = rest.subspan(inner.size());
    }
    for (Kernel& kernel : isKernel ? ownKernels(nest, dataflow) : Kernels()) {
        kernel.set(Trait::Half, kernel.isHalf());
        kernel.set(Trait::Backward, contains(name, "backward"));
        kernels.push_back(kernel);
    }
}

} // namespace

Workload workloadOf(const OperatorLog& operatorLog) {
    const Dataflow dataflow(operatorLog);
    Workload workload;
    const std::vector<std::int64_t> repeats = operationRepeats(operatorLog);
    std::set<CallIndex> recurrent;
    for (Nest rest = operatorLog.operations; !rest.empty();) {
        const Nest nest = firstNest(rest);
        rest = rest.subspan(nest.size());
        // An export's checks, and a traced file's arithmetic on sizes, are not in the Python that it was made from.
        if (dataflow.computesSizes(nest[0]) || contains(nest[0].name, "::_assert") || contains(nest[0].name, "::sym_"))
            continue;
        Launch& launch = workload.emplace_back();
        launch.operation = nest.data() - operatorLog.operations.data();
        launch.repeats = repeats[launch.operation];
        addKernels(nest, dataflow, launch.kernels);
        launch.hostMilliseconds = callMicroseconds / 1000;
        for (const Kernel& kernel : launch.kernels)
            launch.hostMilliseconds += hostMicroseconds(kernel) / 1000;
        // On shapes alone their backward pass goes step by step, but cuDNN launches all of it in one call.
        if (nest[0].call && isOneOf(shortOperatorName(nest[0].name), "lstm gru rnn_tanh rnn_relu"))
            recurrent.insert(nest[0].call);
        else if (nest[0].phase == Phase::Backward && recurrent.contains(nest[0].call))
            launch.hostMilliseconds = 0;
    }
    return workload;
}

} // namespace layerscope
