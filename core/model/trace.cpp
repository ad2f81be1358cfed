#include "core/model/trace.h"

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

} // namespace layerscope
