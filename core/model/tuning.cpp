#include "core/model/tuning.h"

#include "core/base/text.h"

namespace layerscope {

std::string recipeText(const Recipe& recipe) {
    std::vector<std::string> parts;
    for (const Speeding change : recipe.changes) {
        parts.push_back(change == Speeding::Threads ? pluralText(recipe.threads, "thread")
                                                    : std::string(titleOf(change)));
        if (change >= Speeding::Int8 && change <= Speeding::BFloat16 && !recipe.keep.empty())
            parts.back() += " but for " + pluralText(std::ssize(recipe.keep), "layer");
    }
    return parts.empty() ? "no change" : join(parts, " + ");
}

} // namespace layerscope
