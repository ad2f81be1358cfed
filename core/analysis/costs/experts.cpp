#include "core/analysis/costs/experts.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

namespace layerscope {
namespace {

std::vector<const TensorUse*> operandsAndResultsOf(const Operation& operation) {
    std::vector<const TensorUse*> tensors;
    for (const Argument& argument : operation.arguments) {
        for (const TensorUse& tensor : argument.tensors)
            tensors.push_back(&tensor);
    }
    for (const TensorUse& tensor : operation.outputs)
        tensors.push_back(&tensor);
    return tensors;
}

/// The matrices of all experts, if this is a product with them; else null.
const TensorSpec* stackedMatricesIn(const CountedOperation& counted) {
    if (const Argument* right =
            counted.operation->name == "aten::_grouped_mm" ? counted.operation->argument("mat2") : nullptr)
        return right->tensors.at(0).spec.shape.size() == 3 ? &right->tensors.at(0).spec : nullptr;
    if (counted.family != Family::MatrixProduct)
        return nullptr;
    for (const TensorUse* tensor : operandsAndResultsOf(*counted.operation)) {
        if (tensor->weight && tensor->spec.shape.size() == 3)
            return &tensor->spec;
    }
    return nullptr;
}

} // namespace

ExpertRouting::ExpertRouting(const OperatorLog& operatorLog, const std::vector<CountedOperation>& operations) {
    Choice latest;
    std::map<std::string, CallIndex> firstCalls;
    // By a call, and the elements of a tensor in it that has each token once for each expert.
    std::map<std::pair<std::size_t, std::int64_t>, Choice> spread;
    for (const CountedOperation& counted : operations) {
        const Operation& operation = *counted.operation;
        if (operation.phase != Phase::Forward)
            continue;
        const Argument* count = operation.name == "aten::topk" ? operation.argument("k") : nullptr;
        if (const Argument* self = count && !count->numbers.empty() ? operation.argument("self") : nullptr) {
            const TensorSpec& scores = self->tensors.at(0).spec;
            const std::int64_t experts = std::max<std::int64_t>(1, scores.shape.empty() ? 1 : scores.shape.back());
            latest = {static_cast<std::int64_t>(count->numbers[0]), experts, scores.elements() / experts};
        }
        const TensorSpec* matrices = latest.tokens > 0 ? stackedMatricesIn(counted) : nullptr;
        if (!matrices || matrices->shape[0] <= latest.chosen)
            continue;
        const bool isGrouped = operation.name == "aten::_grouped_mm";
        if (!isGrouped &&
            (matrices->shape[0] != latest.experts || counted.costs.macs / latest.tokens != matrices->elements()))
            continue;
        const LayerCall& call = operatorLog.calls.at(operation.call);
        if (firstCalls.try_emplace(call.path, operation.call).first->second == operation.call)
            m_idleParams += matrices->elements() / matrices->shape[0] * (matrices->shape[0] - latest.chosen);
        for (const TensorUse* tensor : isGrouped ? std::vector<const TensorUse*>() : operandsAndResultsOf(operation)) {
            if (tensor->weight)
                continue;
            spread[{operation.call.place(), tensor->spec.elements()}] = latest;
            if (call.caller) // it repeats the tokens, and adds up the results
                spread[{call.caller.place(), tensor->spec.elements()}] = latest;
        }
    }
    for (const CountedOperation& counted : spread.empty() ? std::span<const CountedOperation>() : operations) {
        const Operation& operation = *counted.operation;
        const CallIndex caller = operatorLog.calls.at(operation.call).caller;
        const bool isProduct = counted.family == Family::MatrixProduct;
        for (const TensorUse* tensor : operandsAndResultsOf(operation)) {
            auto found = spread.find({operation.call.place(), tensor->spec.elements()});
            if (found == spread.end() && caller && !isProduct) // an activation may be a layer of its own
                found = spread.find({caller.place(), tensor->spec.elements()});
            if (found != spread.end() && !tensor->weight)
                m_dense[&operation] = found->second;
        }
    }
}

ExpertRouting::Choice ExpertRouting::choiceFor(const Operation& operation) const {
    const auto found = m_dense.find(&operation);
    return found == m_dense.end() ? Choice() : found->second;
}

double ExpertRouting::shareOf(const Operation& operation) const {
    const Choice choice = choiceFor(operation);
    return static_cast<double>(choice.chosen) / static_cast<double>(choice.experts);
}

CountedOperation ExpertRouting::routed(CountedOperation counted) const {
    const Choice choice = choiceFor(*counted.operation);
    counted.costs.macs = counted.costs.macs / choice.experts * choice.chosen;
    counted.costs.flops = counted.costs.flops / choice.experts * choice.chosen;
    if (choice.experts > 1 && !counted.formula.empty())
        counted.formula +=
            ", for " + std::to_string(choice.chosen) + " of " + std::to_string(choice.experts) + " experts";
    return counted;
}

} // namespace layerscope
