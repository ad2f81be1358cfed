#include "core/analysis/costs/operation_costs.h"

#include "core/analysis/costs/cost_rules.h"
#include "core/analysis/costs/recurrent_gradients.h"
#include "core/base/text.h"

#include <algorithm>

namespace layerscope {
namespace {

struct Arithmetic {
    Work work;
    const CostRule* heaviest = nullptr;
    std::int64_t heaviestFlops = -1;
    std::set<std::string> contributors;
    std::set<std::string> uncounted;
};

/// A complex MAC is four real products and four sums. A complex product alone is six FLOPs, and all else counts once
/// for each of the two parts.
Work inRealFlops(Work work, const CostRule& rule, const Operation& operation) {
    if (rule.family == Family::Other || operation.outputs.empty() || !isComplex(operation.outputs[0].spec.dtype))
        return work;
    const auto complexInputs = std::ranges::count_if(operation.arguments, [](const Argument& argument) {
        return !argument.tensors.empty() && isComplex(argument.tensors[0].spec.dtype);
    });
    const bool multiplies = complexInputs == 2 && isOneOf(shortOperatorName(operation.name), "mul mul_ div div_");
    work.otherFlops = checkedSum(checkedProduct(work.otherFlops, multiplies ? 6 : 2), checkedProduct(work.macs, 6));
    return work;
}

bool hasSparseInput(const Operation& operation) {
    return std::ranges::any_of(operation.arguments, [](const Argument& argument) {
        return !argument.tensors.empty() && argument.tensors[0].sparseValues;
    });
}

std::optional<Work> applyRule(const CostRule* rule, const Operation& operation) {
    try {
        return rule ? std::optional(inRealFlops(rule->work(Operands(operation)), *rule, operation)) : std::nullopt;
    } catch (const std::out_of_range&) {
        return std::nullopt;
    }
}

/// Counts the outermost operators that have a rule. What an unknown kernel calls is counted too, as a lower bound.
void addArithmetic(Nest nest, bool insideUncounted, Arithmetic& sum) {
    const Operation& operation = nest[0];
    const CostRule* rule = findCostRule(operation);
    if (const auto work = applyRule(rule, operation)) {
        sum.work = sum.work + *work;
        if (work->flops() > 0)
            sum.contributors.insert(shortOperatorName(operation.name));
        if (work->flops() > sum.heaviestFlops) {
            sum.heaviest = rule;
            sum.heaviestFlops = work->flops();
        }
        return;
    }
    // A rule that does not apply to a sparse tensor leaves work out, even where the operator only calls others.
    if ((!operation.traits.composite || (rule && hasSparseInput(operation))) && !insideUncounted)
        sum.uncounted.insert(operation.name);
    if (rule && hasSparseInput(operation))
        return;
    for (Nest rest = nest.subspan(1); !rest.empty();) {
        const Nest inner = firstNest(rest);
        addArithmetic(inner, insideUncounted || !operation.traits.composite, sum);
        rest = rest.subspan(inner.size());
    }
}

std::string formulaOf(const Operation& operation, const Arithmetic& arithmetic) {
    if (!arithmetic.uncounted.empty())
        return "no cost rule, so its own arithmetic is not counted";
    if (const CostRule* rule = findCostRule(operation)) {
        const bool ofComplex =
            rule->family != Family::Other && !operation.outputs.empty() && isComplex(operation.outputs[0].spec.dtype);
        return std::string(rule->formula) + (hasSparseInput(operation)
                                                 ? "; of a sparse tensor, only its stored values count"
                                             : ofComplex ? "; a complex MAC is 8 FLOPs, a product 6 and a sum 2"
                                                         : "");
    }
    if (arithmetic.contributors.empty())
        return "no arithmetic";
    return "the sum of what it calls: " + join({arithmetic.contributors.begin(), arithmetic.contributors.end()}, ", ");
}

void addTraffic(const Operation& operation, Costs& costs) {
    const CostRule* rule = findCostRule(operation);
    const Reads reads = rule ? rule->reads : Reads::All;
    // The schema of in-place dropout says that it writes, but outside training it does not.
    const bool idle = operation.argument("train") && operation.traits.inPlace && costs.flops == 0;
    for (const auto& output : operation.outputs) {
        costs.outputBytes += output.fresh ? output.bytes : 0;
        if (reads != Reads::Nothing && !idle && (output.fresh || operation.traits.inPlace))
            costs.writtenBytes += output.bytes;
    }
    if (reads == Reads::Nothing || (costs.writtenBytes == 0 && !operation.outputs.empty()))
        return;
    bool first = true;
    for (const auto& argument : operation.arguments) {
        for (const auto& input : argument.tensors) {
            if (!first || reads == Reads::All)
                costs.readBytes += input.bytes;
            else if (reads == Reads::Gathered)
                costs.readBytes += costs.writtenBytes;
            first = false;
        }
    }
}

const TensorUse* firstInput(const Operation& operation) {
    for (const auto& argument : operation.arguments) {
        if (!argument.tensors.empty())
            return &argument.tensors.front();
    }
    return nullptr;
}

/// The bytes that this very operation brings from a device to the host, if it does.
std::optional<std::int64_t> bytesToHost(const Operation& operation, const Dataflow& dataflow) {
    const std::string name = shortOperatorName(operation.name);
    const Argument* source = operation.argument("src");
    const TensorUse* input =
        name == "copy_" && source && !source->tensors.empty() ? &source->tensors.front() : firstInput(operation);
    // What a CPU kernel reads inside itself says nothing about its GPU counterpart.
    if (!input || (operation.depth == 0 ? !dataflow.isOnDevice(*input) : input->onHost))
        return std::nullopt;
    if (isOneOf(name, "item is_nonzero _local_scalar_dense cpu"))
        return input->bytes;
    if (isOneOf(name, "equal allclose"))
        return 1;
    const bool landsOnHost = !input->onHost && !operation.outputs.empty() && operation.outputs[0].onHost;
    return landsOnHost && isOneOf(name, "_to_copy copy_") ? std::optional(input->bytes) : std::nullopt;
}

void addHostTransfers(Nest nest, const Dataflow& dataflow, Costs& costs) {
    while (!nest.empty()) {
        const auto bytes = bytesToHost(nest[0], dataflow);
        costs.hostTransfers += bytes ? 1 : 0;
        costs.hostTransferBytes += bytes.value_or(0);
        nest = nest.subspan(bytes ? firstNest(nest).size() : 1);
    }
}

} // namespace

Nest firstNest(Nest operations) {
    std::size_t count = 1;
    while (count < operations.size() && operations[count].depth > operations[0].depth)
        ++count;
    return operations.first(count);
}

CountedOperation countNest(Nest nest, const Dataflow& dataflow) {
    const Operation& operation = nest[0];
    Arithmetic arithmetic;
    addArithmetic(nest, false, arithmetic);
    CountedOperation counted{.operation = &operation, .costs = {.peakBytes = operation.peakBytes}};
    Costs& costs = counted.costs;
    addHostTransfers(nest, dataflow, costs);
    if (dataflow.computesSizes(operation) && arithmetic.uncounted.empty()) {
        counted.formula = "works out a size; not counted";
        return counted;
    }
    costs.macs = arithmetic.work.macs;
    costs.flops = arithmetic.work.flops();
    costs.activations = arithmetic.work.activations;
    costs.uncounted = arithmetic.uncounted;
    addTraffic(operation, costs);
    for (const Operation& inner : operation.traits.transformed.value_or(false) ? nest : Nest()) {
        if (inner.depth == operation.depth + 1) // the wrappers themselves have no bytes
            addTraffic(inner, costs);
    }
    counted.family = arithmetic.heaviest ? arithmetic.heaviest->family : Family::Other;
    counted.formula = formulaOf(operation, arithmetic);
    return counted;
}

OperatorWork workOf(const CountedOperation& counted) {
    OperatorWork work{counted.costs, counted.family, counted.formula};
    for (const Argument& argument : counted.operation->arguments) {
        for (const TensorUse& input : argument.tensors)
            work.inputs.push_back(input.spec);
    }
    for (const TensorUse& output : counted.operation->outputs)
        work.outputs.push_back(output.spec);
    return work;
}

std::vector<CountedOperation> countOperations(const OperatorLog& operatorLog, const Dataflow& dataflow) {
    std::vector<CountedOperation> counted;
    for (Nest rest = operatorLog.operations; !rest.empty();) {
        const Nest nest = firstNest(rest);
        if (nest[0].call)
            counted.push_back(countNest(nest, dataflow));
        rest = rest.subspan(nest.size());
    }
    evenOutRecurrentGradients(counted);
    return counted;
}

} // namespace layerscope
