#include "core/formats/values/sparsity.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/formats/values/tensor_values.h"

#include <fmt/format.h>

#include <cmath>

namespace layerscope {
namespace {

struct Masked {
    Weight* weight;
    const StoredTensor* mask;
};

/// The dotted name of the mask that would go with this weight; "" if it can have none.
std::string maskNameFor(const Layer& layer, const Weight& weight) {
    if (weight.name.ends_with("_orig"))
        return childPath(layer.path, weight.name.substr(0, weight.name.size() - 4) + "mask");
    return weight.name == "original" ? childPath(layer.path, "0.mask") : "";
}

/// Finds the stored tensor of a weight. Only a checkpoint's weights know theirs, and a graph's are found by name.
class TensorFinder {
public:
    explicit TensorFinder(const Model& model) : m_model(model), m_contents(*model.contents) {}

    const StoredTensor* find(const std::string& name) {
        const LayerIndex layer = m_model.tree.find(parentPath(name));
        if (!layer)
            return nullptr;
        for (const Weight& weight : m_model.tree.layers()[layer].weights) {
            if (weight.name == lastName(name))
                return weight.tensor >= 0 ? &m_contents.tensors[weight.tensor] : findInGraph(name);
        }
        return nullptr;
    }

private:
    const StoredTensor* findInGraph(const std::string& name) {
        if (m_byPath.empty())
            index();
        const auto found = m_byPath.find(name);
        return found == m_byPath.end() ? nullptr : found->second;
    }

    void index() {
        for (int value = 0; value < std::ssize(m_contents.values); ++value) {
            if (m_contents.values[value].tensor < 0)
                continue;
            const std::string path = m_contents.pathOf(value);
            const StoredTensor* tensor = &m_contents.tensors[m_contents.values[value].tensor];
            m_byPath.emplace(path, tensor);
            if (path.starts_with("module.")) // a TorchScript file with constants has them beside its module
                m_byPath.emplace(path.substr(7), tensor);
        }
    }

    const Model& m_model;
    const FileContents& m_contents;
    std::unordered_map<std::string, const StoredTensor*> m_byPath;
};

/// Returns whether every value was read.
bool countMasked(const FileContents& contents, const std::vector<Masked>& masked) {
    constexpr std::int64_t mostValues = 16'000'000;
    std::int64_t values = 0;
    std::vector<const StoredTensor*> masks;
    for (const auto& [weight, mask] : masked) {
        values += mask->spec.elements();
        masks.push_back(mask);
    }
    const auto shares = zeroShares(contents, masks, (values + mostValues - 1) / mostValues);
    for (std::size_t i = 0; i < masked.size(); ++i)
        masked[i].weight->pruned = std::llround(shares[i] * static_cast<double>(masked[i].weight->spec.elements()));
    return values <= mostValues;
}

} // namespace

void findSparsity(Model& model) {
    TensorFinder tensors(model);
    std::vector<Masked> masked;
    for (std::size_t place = 0; place < model.tree.layers().size(); ++place) {
        const Layer& layer = model.tree.layers()[place];
        for (Weight& weight : model.tree.weightsOf(LayerIndex(place))) {
            const std::string maskName = weight.buffer ? "" : maskNameFor(layer, weight);
            const StoredTensor* mask = maskName.empty() ? nullptr : tensors.find(maskName);
            if (mask && mask->spec.shape == weight.spec.shape && weight.sharedWith.empty())
                masked.push_back({&weight, mask});
            const StoredTensor* own = weight.storedBytes ? tensors.find(childPath(layer.path, weight.name)) : nullptr;
            if (own && own->isSparse())
                weight.pruned = std::max<std::int64_t>(0, weight.spec.elements() - own->parts.at(0).spec.elements());
        }
    }
    if (masked.empty())
        return;
    try {
        const bool exact = countMasked(*model.contents, masked);
        std::int64_t pruned = 0;
        for (const auto& [weight, mask] : masked)
            pruned += weight->pruned;
        model.notes.push_back(
            {NoticeCode::Pruned,
             fmt::format("Masks set {}{} of its parameters to zero. They still count, and dense kernels still multiply "
                         "by them.",
                         exact ? "" : "about ",
                         percentText(100.0 * static_cast<double>(pruned) /
                                     static_cast<double>(std::max<std::int64_t>(1, model.tree.params()))))});
    } catch (const Error& error) {
        model.notes.push_back(
            {NoticeCode::Pruned, std::string("It is pruned, but its masks cannot be read. ") + error.what()});
    }
}

void copySparsity(const Model& checkpoint, Model& built) {
    for (const Layer& layer : checkpoint.tree.layers()) {
        for (const Weight& saved : layer.weights) {
            const LayerIndex same = saved.pruned > 0 ? built.tree.find(layer.path) : LayerIndex();
            if (!same)
                continue;
            for (Weight& weight : built.tree.weightsOf(same))
                weight.pruned = weight.name == saved.name ? saved.pruned : weight.pruned;
        }
    }
}

} // namespace layerscope
