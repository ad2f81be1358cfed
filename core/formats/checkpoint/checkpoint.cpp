#include "core/formats/checkpoint/checkpoint.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/formats/checkpoint/checkpoint_tree.h"

#include <fmt/format.h>

#include <unordered_set>

namespace layerscope {

namespace {

/// Charges each storage to the first share that claims it.
class ShareCounter {
public:
    explicit ShareCounter(FileContents& contents) : m_contents(contents) {
        for (const auto& file : contents.files)
            contents.shares.rest += file.bytes;
    }

    void charge(const StoredTensor& tensor, std::int64_t ByteShares::*share) {
        const auto& storages = m_contents.files.at(tensor.file).storages;
        if (const auto storage = storages.find(tensor.storage);
            storage != storages.end() && m_charged.insert(&storage->second).second) {
            const std::int64_t bytes = std::min(storage->second.bytes, m_contents.shares.rest);
            m_contents.shares.*share += bytes;
            m_contents.shares.rest -= bytes;
        }
        for (const auto& part : tensor.parts)
            charge(part, share);
    }

    void charge(const LayerTree& tree, std::int64_t ByteShares::*share) {
        for (const auto& layer : tree.layers()) {
            for (const auto& weight : layer.weights)
                charge(m_contents.tensors[weight.tensor], share);
        }
    }

private:
    FileContents& m_contents;
    std::unordered_set<const void*> m_charged;
};

std::size_t placeOf(const std::vector<FilePart>& parts, const std::optional<std::string>& key) {
    std::vector<std::string> keys;
    for (const auto& part : parts) {
        if (!key || key == part.key || key == partName(part.key))
            return keys.size();
        keys.push_back(partName(part.key));
    }
    if (key)
        throw Error(fmt::format("It has no model under '{}'. {}", *key,
                                keys.empty() ? "It holds none." : "Its models are: " + join(keys, ", ") + "."));
    return 0;
}

Notices notesOn(const FileContents& contents, std::size_t chosen) {
    if (contents.parts.empty())
        return {{NoticeCode::NoModel,
                 contents.shares.optimizer > 0 ? "This file holds only optimizer state, and no model."
                                               : "This file holds no model weights.",
                 Remedy::ListValues}};
    std::vector<std::string> others;
    for (const auto& part : contents.parts) {
        if (&part != &contents.parts[chosen])
            others.push_back(partName(part.key));
    }
    if (others.empty())
        return {};
    return {{NoticeCode::OtherModels,
             fmt::format("The totals are of '{}'. This file also holds {}.", partName(contents.parts[chosen].key),
                         shortList(others, 4)),
             Remedy::ChoosePart}};
}

} // namespace

Model checkpointModel(FileContents contents, const std::optional<std::string>& part) {
    const auto ofOptimizer = optimizerValues(contents);
    const auto found = findParts(contents, ofOptimizer);
    for (const auto& each : found)
        contents.parts.push_back({.key = contents.pathOf(each.value), .value = each.value});
    const std::size_t chosen = placeOf(contents.parts, part);

    Model model{.kind = FileKind::StateDict, .signature = {.source = InputSource::Guess}};
    ShareCounter shares(contents);
    if (!found.empty()) {
        model.kind = found[chosen].groups.empty() ? FileKind::PickledModule : FileKind::StateDict;
        model.part = contents.parts[chosen].key;
        model.tree = checkpointTree(contents, found[chosen], ofOptimizer);
        contents.parts[chosen].params = model.tree.params();
        shares.charge(model.tree, &ByteShares::weights);
    }
    for (std::size_t i = 0; i < found.size(); ++i) {
        if (i != chosen) {
            const LayerTree other = checkpointTree(contents, found[i], ofOptimizer);
            contents.parts[i].params = other.params();
            shares.charge(other, &ByteShares::otherModels);
        }
    }
    for (std::size_t i = 0; i < contents.values.size(); ++i) {
        if (ofOptimizer[i] && contents.values[i].tensor >= 0)
            shares.charge(contents.tensors[contents.values[i].tensor], &ByteShares::optimizer);
    }
    model.notes = notesOn(contents, chosen);

    model.contents = std::make_shared<const FileContents>(std::move(contents));
    return model;
}

std::shared_ptr<const FileContents> withWeightsOnly(FileContents contents) {
    ShareCounter shares(contents);
    for (const auto& tensor : contents.tensors)
        shares.charge(tensor, &ByteShares::weights);
    return std::make_shared<const FileContents>(std::move(contents));
}

} // namespace layerscope
