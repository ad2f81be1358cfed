#include "core/model/recording/operator_log.h"

#include "core/base/text.h"
#include "core/model/layers/input_binding.h"

namespace layerscope {

const Argument* Operation::argument(std::string_view argumentName) const {
    for (const auto& candidate : arguments) {
        if (candidate.name == argumentName)
            return &candidate;
    }
    return nullptr;
}

std::string shortOperatorName(std::string_view name) {
    if (name.starts_with("aten::") || name.starts_with("layerscope::"))
        name.remove_prefix(name.find("::") + 2);
    return std::string(name);
}

std::int64_t learntPositions(const OperatorLog& pass) {
    const auto tokens = tokensOf(pass.conditions.inputs);
    std::set<std::int64_t> countingUp;
    std::int64_t fewest = 0;
    for (const Operation& operation : pass.operations) {
        if (!tokens || operation.depth > 0 || operation.outputs.empty())
            continue;
        std::vector<const TensorUse*> operands;
        for (const Argument& argument : operation.arguments) {
            if (!argument.tensors.empty() && !argument.tensors[0].spec.shape.empty())
                operands.push_back(argument.tensors.data());
        }
        const std::string name = shortOperatorName(operation.name);
        const bool takesPositions = !operands.empty() && countingUp.contains(operands.back()->id);
        if (name == "arange" ? operation.outputs[0].spec.elements() == *tokens
                             : takesPositions && operands.size() == 1 &&
                                   isOneOf(name, "unsqueeze expand view reshape repeat contiguous clone to add"))
            countingUp.insert(operation.outputs[0].id);
        if (name == "embedding" && takesPositions && (fewest == 0 || operands[0]->spec.shape[0] < fewest))
            fewest = operands[0]->spec.shape[0];
    }
    return fewest;
}

} // namespace layerscope
