#include "core/formats/state_dict.h"

#include "core/formats/saved_values.h"
#include "core/model/error.h"
#include "core/model/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

namespace layerscope {
namespace {

struct Candidate {
    const PickleValue* dict = nullptr;
    std::string key;
    std::int64_t elements = 0;
};

bool isModule(const PickleValue& value) {
    return value.kind == PickleValue::Kind::Object && value.state && value.state->find("_modules");
}

/// Whether the model is a pickled module, alone or as an entry of a checkpoint with no state dict beside it.
bool holdsWholeModule(const PickleValue& root) {
    const auto any = [&](auto predicate) { return std::any_of(root.entries.begin(), root.entries.end(), predicate); };
    return isModule(root) || (any([](const auto& entry) { return isModule(*entry.second); }) &&
                              !any([](const auto& entry) { return contains(entry.first->text, "state_dict"); }));
}

/// Dicts that hold tensors, outermost first, without an optimizer's.
std::vector<Candidate> findStateDicts(const PickleValue& root) {
    std::vector<Candidate> queue{{&root}};
    std::vector<Candidate> found;
    std::unordered_set<const PickleValue*> seen{&root};
    for (std::size_t next = 0; next < queue.size(); ++next) {
        Candidate candidate = queue[next];
        if (candidate.dict->find("param_groups"))
            continue;
        bool hasTensors = false;
        for (const auto& [key, value] : candidate.dict->entries) {
            constexpr std::size_t longestKey = 1000;
            if (const auto tensor = asTensor(*value)) {
                hasTensors = true;
                candidate.elements += tensor->spec.elements();
            } else if (candidate.key.size() < longestKey && seen.insert(value).second) {
                queue.push_back({value, childPath(candidate.key, key->keyText())});
            }
        }
        if (hasTensors)
            found.push_back(std::move(candidate));
    }
    return found;
}

/// A state dict does not mark its buffers, so they are told by name and type.
bool looksLikeBuffer(std::string_view name, const StoredTensor& tensor) {
    return !tensor.wrappedAsParameter &&
           (isIntegral(tensor.spec.dtype) || isOneOf(lastName(name), "running_mean running_var num_batches_tracked"));
}

} // namespace

Model readStateDict(const Archive& archive) {
    const Pickle pickle(archive.read("data.pkl"));
    if (holdsWholeModule(pickle.root())) {
        throw Error("It is a whole pickled module, which this version does not open. Save its weights with "
                    "torch.save(model.state_dict(), path), or its graph with torch.export.save.");
    }
    const auto candidates = findStateDicts(pickle.root());
    if (candidates.empty()) {
        throw Error("It holds no dict of tensors, so it is not a model's weights. "
                    "To use saved tensors as a model's input, give them as file:PATH.");
    }
    const Candidate& largest = *std::max_element(candidates.begin(), candidates.end(),
                                                 [](const auto& a, const auto& b) { return a.elements < b.elements; });
    Model model{.kind = FileKind::StateDict};
    for (const auto& [key, value] : largest.dict->entries) {
        if (const auto tensor = asTensor(*value)) {
            const std::string name = key->keyText();
            model.tree.addWeight(name, tensor->spec, looksLikeBuffer(name, *tensor), tensor->identity());
        }
    }
    model.notes.emplace_back("A state dict holds weights but no graph, so FLOPs, shapes and time are unknown. To get "
                             "them, save the model with torch.export.save or torch.jit.save and open that file.");
    if (!largest.key.empty() || candidates.size() > 1) {
        model.notes.push_back(fmt::format("Only the weights {} are counted, not the rest of this checkpoint.",
                                          largest.key.empty() ? "at its top level" : "under '" + largest.key + "'"));
    }
    return model;
}

} // namespace layerscope
