#include "core/analysis/costs/experts.h"

#include <set>

namespace layerscope {

std::int64_t idleExpertParams(const OperatorLog& operatorLog) {
    std::int64_t chosen = 0; // by the latest router
    std::int64_t idle = 0;
    std::map<std::string, CallIndex> firstCalls;
    for (const Operation& operation : operatorLog.operations) {
        if (operation.phase != Phase::Forward || !operation.call)
            continue;
        if (const Argument* count = operation.name == "aten::topk" ? operation.argument("k") : nullptr)
            chosen = static_cast<std::int64_t>(count->numbers.at(0));
        const Argument* weights = operation.name == "aten::_grouped_mm" ? operation.argument("mat2") : nullptr;
        if (!weights || chosen == 0 ||
            firstCalls.try_emplace(operatorLog.calls.at(operation.call).path, operation.call).first->second !=
                operation.call)
            continue;
        if (const TensorSpec& spec = weights->tensors.at(0).spec; spec.shape.size() == 3 && spec.shape[0] > chosen)
            idle += spec.elements() / spec.shape[0] * (spec.shape[0] - chosen);
    }
    return idle;
}

} // namespace layerscope
