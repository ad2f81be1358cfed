#include "core/model/layers/training_plan.h"

#include "core/base/error.h"
#include "core/base/text.h"

namespace layerscope {

std::set<std::string> frozenWeights(const Model& model, const std::vector<std::string>& paths) {
    const std::set<std::string, std::less<>> asked(paths.begin(), paths.end());
    std::set<std::string> matched;
    std::set<std::string> frozen;
    std::set<std::string> markedInFile;
    bool anyTrainable = false;
    for (const Layer& layer : model.tree.layers()) {
        for (const Weight& weight : layer.weights) {
            const std::string name = childPath(layer.path, weight.name);
            anyTrainable |= !weight.buffer && !weight.frozen;
            if (weight.frozen)
                markedInFile.insert(name);
            for (std::string_view path = name; !path.empty(); path = parentPath(path)) {
                if (asked.contains(path)) {
                    frozen.insert(name);
                    matched.emplace(path);
                }
            }
        }
    }
    for (const std::string& path : paths) {
        if (!matched.contains(path) && !model.tree.find(path))
            throw Error("Cannot freeze '" + path + "': " + fileName(model.file) +
                        " has no such layer. Give a dotted path from its tree.");
    }
    if (anyTrainable)
        frozen.merge(markedInFile);
    return frozen;
}

std::set<std::int64_t> vocabulariesOf(const Model& model) {
    std::set<std::int64_t> sizes;
    for (const Layer& layer : model.tree.layers()) {
        for (const Weight& weight : layer.weights) {
            // A position embedding can have as many rows as the model has features, and must not be taken for a
            // vocabulary.
            const Shape& shape = weight.spec.shape;
            if (contains(layer.type, "Embedding") && shape.size() == 2 && shape[0] != shape[1])
                sizes.insert(shape[0]);
        }
    }
    return sizes;
}

bool widensScores(const Model& model) {
    const std::string& type = model.tree.layers()[topLayer].type;
    return type.ends_with("CausalLM") || type.ends_with("LMHeadModel");
}

} // namespace layerscope
