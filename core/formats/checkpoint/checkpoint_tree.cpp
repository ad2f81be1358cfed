#include "core/formats/checkpoint/checkpoint_tree.h"

#include "core/base/text.h"
#include "core/formats/checkpoint/buffer_names.h"

#include <algorithm>
#include <unordered_map>

namespace layerscope {

namespace {

using Role = FileValue::Role;

bool isInnerWrapper(std::string_view name) {
    return name == "_orig_mod" || name == "_fsdp_wrapped_module" || name == "_checkpoint_wrapped_module";
}

std::string withoutInnerWrappers(std::string name) {
    if (!contains(name, "_mod"))
        return name;
    std::string plain;
    for (const auto part : split(name, '.'))
        plain = isInnerWrapper(part) ? plain : childPath(plain, part);
    return plain;
}

class TreeReader {
public:
    explicit TreeReader(const FileContents& contents) : m_contents(contents), m_values(contents.values) {}

    LayerTree readModule(int node) {
        addModule(node, "");
        return std::move(m_tree);
    }

    LayerTree readStateDict(const FoundPart& part, const std::vector<bool>& ofOptimizer) {
        std::vector<std::pair<std::string, int>> entries;
        const std::size_t ownPath = part.value == 0 ? 0 : m_contents.pathOf(part.value).size() + 1;
        for (const int group : part.groups) {
            const std::string prefix = group == part.value ? "" : m_contents.pathOf(group).substr(ownPath);
            if (m_values[group].tensor >= 0)
                entries.emplace_back("tensor", group);
            for (int child = m_values[group].firstChild; child < endOf(group); ++child) {
                if (!ofOptimizer[child] && (m_values[child].tensor >= 0 || isPacked(m_values[child])))
                    entries.emplace_back(withoutInnerWrappers(childPath(prefix, m_values[child].name)), child);
            }
        }
        removeModulePrefix(entries);
        std::unordered_set<std::string_view> names;
        names.reserve(entries.size());
        for (const auto& [name, node] : entries)
            names.insert(name);
        for (const auto& [name, node] : entries) {
            if (const int tensor = m_values[node].tensor; tensor >= 0)
                addWeight(name, node,
                          m_values[node].role != Role::Parameter &&
                              looksLikeBuffer(name, m_contents.tensors[tensor].spec, names));
            else
                addPacked(node, std::string(parentPath(name)));
        }
        m_tree.sortNumberedLayers();
        return std::move(m_tree);
    }

private:
    int endOf(int node) const { return m_values[node].firstChild + m_values[node].childCount; }

    /// Strips "module." if all names have it. AveragedModel's "n_averaged", which sits beside its "module", may lack
    /// it.
    static void removeModulePrefix(std::vector<std::pair<std::string, int>>& entries) {
        constexpr std::string_view prefix = "module.";
        const auto wrapped = [&](const auto& entry) { return entry.first.starts_with(prefix); };
        const auto fits = [&](const auto& entry) { return wrapped(entry) || entry.first == "n_averaged"; };
        for (int left = 4; left > 0 && std::any_of(entries.begin(), entries.end(), wrapped) &&
                           std::all_of(entries.begin(), entries.end(), fits);
             --left) {
            for (auto& entry : entries)
                entry.first.erase(0, wrapped(entry) ? prefix.size() : 0);
        }
    }

    void addWeight(const std::string& name, int node, bool buffer) {
        const int index = m_values[node].tensor;
        const StoredTensor& tensor = m_contents.tensors[index];
        Weight& weight = m_tree.addWeight(name, tensor.spec, buffer, tensor.identity(),
                                          m_values[node].role == Role::Parameter && !tensor.requiresGrad);
        weight.tensor = index;
        if (tensor.bytes() != tensor.spec.bytes())
            weight.storedBytes = tensor.bytes();
    }

    /// Adds packed weights. Scalars and integer tensors among them are settings, such as a scale or the strides.
    void addPacked(int node, std::string path) {
        if (lastName(path) == "_packed_params")
            path = std::string(parentPath(path));
        std::vector<int> queue{node};
        for (std::size_t next = 0; next < queue.size(); ++next) {
            const FileValue& value = m_values[queue[next]];
            for (int child = value.firstChild; child < endOf(queue[next]); ++child)
                queue.push_back(child);
            const TensorSpec* spec = value.tensor < 0 ? nullptr : &m_contents.tensors[value.tensor].spec;
            if (spec && !spec->shape.empty() && !isIntegral(spec->dtype)) {
                const std::string name = childPath(path, spec->shape.size() == 1 ? "bias" : "weight");
                const int earlier = m_packedNames[name]++;
                addWeight(earlier == 0 ? name : name + "_" + std::to_string(earlier + 1), queue[next], false);
            }
        }
    }

    int resolved(int node) const { return m_values[node].sameAs >= 0 ? m_values[node].sameAs : node; }

    /// The module that DataParallel or torch.compile has wrapped, or else this one.
    int unwrapped(int node) const {
        for (int left = 4; left > 0; --left) {
            const FileValue& last = m_values[m_values[node].childCount > 0 ? endOf(node) - 1 : node];
            if (m_values[node].childCount > 0 &&
                (isInnerWrapper(last.name) || (last.name == "module" && m_values[node].type.ends_with("DataParallel"))))
                node = resolved(endOf(node) - 1);
        }
        return node;
    }

    void addModule(int reference, const std::string& path) {
        const int node = unwrapped(resolved(reference));
        const LayerIndex layer = m_tree.add(path);
        m_tree.setType(layer, std::string(lastName(m_values[node].type)));
        if (const auto [first, isNew] = m_layerByNode.emplace(node, layer); !isNew) {
            m_tree.addAsSecondName(layer, first->second);
            return;
        }
        constexpr std::size_t longestSettings = 600;
        std::string settings;
        for (int child = m_values[node].firstChild; child < endOf(node); ++child) {
            const FileValue& value = m_values[child];
            if (value.name.empty())
                continue;
            if (value.role == Role::Parameter || value.role == Role::Buffer)
                addWeight(childPath(path, value.name), child, value.role == Role::Buffer);
            else if (m_values[resolved(child)].role == Role::Module && value.isLayer)
                addModule(child, childPath(path, value.name));
            else if (isPacked(value) || parseInteger(value.name)) // a quantized convolution's state is a tuple
                addPacked(child, path);
            else if (value.role == Role::Plain && value.sameAs < 0 && value.name != "training" &&
                     settings.size() + value.name.size() + value.text.size() < longestSettings)
                settings.append(settings.empty() ? "" : ", ").append(value.name).append("=").append(value.text);
        }
        m_tree.setSettings(layer, std::move(settings));
    }

    const FileContents& m_contents;
    const std::vector<FileValue>& m_values;
    LayerTree m_tree;
    std::unordered_map<int, LayerIndex> m_layerByNode;
    std::unordered_map<std::string, int> m_packedNames;
};

} // namespace

LayerTree checkpointTree(const FileContents& contents, const FoundPart& part, const std::vector<bool>& ofOptimizer) {
    TreeReader reader(contents);
    return part.groups.empty() ? reader.readModule(part.value) : reader.readStateDict(part, ofOptimizer);
}

} // namespace layerscope
