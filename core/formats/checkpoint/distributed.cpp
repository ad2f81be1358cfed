#include "core/formats/checkpoint/distributed.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/formats/checkpoint/torch_save.h"
#include "core/formats/io/limits.h"
#include "core/formats/pickle/pickled_tensor.h"
#include "core/formats/pickle/value_tree.h"
#include "core/model/layers/model.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

namespace layerscope {
namespace {

[[noreturn]] void rejectIndex(std::string_view lack) {
    throw Error(fmt::format("It is a distributed checkpoint in a layout that Layerscope does not know: its .metadata "
                            "has no {}. Convert it with torch.distributed.checkpoint.format_utils.dcp_to_torch_save.",
                            lack));
}

/// Of a dataclass; null if it has none, or None.
const PickleValue* optionalField(const PickleValue& object, std::string_view name) {
    const PickleValue* found = object.state ? object.state->find(name) : nullptr;
    return found && found->kind != PickleValue::Kind::None ? found : nullptr;
}

const PickleValue& fieldOf(const PickleValue& object, std::string_view name) {
    const PickleValue* found = optionalField(object, name);
    if (!found)
        rejectIndex(name);
    return *found;
}

DType dtypeIn(const PickleValue& properties) {
    const bool isTuple = properties.state && !properties.state->items.empty();
    return dtypeNamed(isTuple ? properties.state->items[0]->text : fieldOf(properties, "dtype").text);
}

Shape contiguousStrides(const Shape& shape) {
    Shape strides(shape.size(), 1);
    for (auto i = std::ssize(shape) - 1; i > 0 && elementCount(shape) > 0; --i)
        strides[i - 1] = strides[i] * shape[i];
    return strides;
}

/// A key of the nested dicts that were saved.
struct SavedKey {
    std::string name;
    const PickleValue* metadata = nullptr;
    std::string flatName;
    std::vector<std::size_t> children;
};

class DistributedReader {
public:
    explicit DistributedReader(const std::string& indexPath)
        : m_folder(std::filesystem::absolute(indexPath).parent_path()),
          m_pickle(openFile(indexPath)->readUpTo(0, limits::indexBytes), /*limitFactor=*/4) {
        m_contents.files.push_back(sourceFile(indexPath));
    }

    FileContents read() {
        for (const auto& [index, place] : fieldOf(m_pickle.root(), "storage_data").entries) {
            const PickleValue* corner = optionalField(*index, "offset");
            m_places[{fieldOf(*index, "fqn").text, corner ? pickledShape(*corner) : Shape()}] = place;
        }
        nestKeys();
        addValues();
        const std::size_t count = m_contents.files.size() - 1;
        m_contents.container =
            "torch.distributed.checkpoint, in " + pluralText(static_cast<std::int64_t>(count), "file");
        if (const PickleValue* version = optionalField(m_pickle.root(), "version"))
            m_contents.version = version->text.substr(0, 20);
        return std::move(m_contents);
    }

private:
    /// Saving flattens nested dicts into dotted names, and notes the keys that each was made of.
    void nestKeys() {
        std::unordered_map<std::string_view, const PickleValue*> keysByName;
        if (const PickleValue* planned = optionalField(m_pickle.root(), "planner_data")) {
            for (const auto& [name, keys] : planned->entries)
                keysByName.emplace(name->text, keys);
        }
        std::map<std::pair<std::size_t, std::string>, std::size_t> known;
        for (const auto& [name, metadata] : fieldOf(m_pickle.root(), "state_dict_metadata").entries) {
            const auto planned = keysByName.find(name->text);
            const bool isNested =
                planned != keysByName.end() && !planned->second->items.empty() && planned->second->items.size() < 100;
            std::size_t place = 0;
            for (const PickleValue* key : isNested ? planned->second->items : std::vector{name}) {
                const auto [child, isNew] = known.emplace(std::pair(place, key->keyText()), m_keys.size());
                if (isNew) {
                    m_keys[place].children.push_back(m_keys.size());
                    m_keys.push_back({key->keyText()});
                }
                place = child->second;
            }
            m_keys[place].metadata = metadata;
            m_keys[place].flatName = name->text;
        }
    }

    void addValues() {
        const auto group = [this](const SavedKey& key) {
            const bool isOptimizer = std::ranges::any_of(
                key.children, [this](std::size_t child) { return m_keys[child].name.starts_with("param_groups"); });
            return FileValue{.name = key.name,
                             .type = "dict",
                             .text = groupedText(std::ssize(key.children)) +
                                     (key.children.size() == 1 ? " item" : " items"),
                             .role = isOptimizer ? FileValue::Role::Optimizer : FileValue::Role::Group};
        };
        std::vector<std::pair<std::size_t, int>> queue{{0, addValue(m_contents, -1, group(m_keys[0]))}};
        for (std::size_t next = 0; next < queue.size(); ++next) {
            const auto [place, parent] = queue[next];
            for (const std::size_t child : m_keys[place].children) {
                const SavedKey& key = m_keys[child];
                if (!key.children.empty())
                    queue.emplace_back(child, addValue(m_contents, parent, group(key)));
                else if (optionalField(*key.metadata, "chunks"))
                    addTensorValue(m_contents, parent, key.name, tensorOf(key));
                else
                    addValue(m_contents, parent,
                             {.name = key.name, .type = "object", .text = "pickled in a rank's file, and not read"});
            }
        }
    }

    StoredTensor tensorOf(const SavedKey& key) {
        const DType dtype = dtypeIn(fieldOf(*key.metadata, "properties"));
        StoredTensor tensor{.spec = TensorSpec{pickledShape(fieldOf(*key.metadata, "size")), dtype}, .form = "chunked"};
        tensor.packedBytes = tensor.spec.bytes();
        for (const PickleValue* chunk : fieldOf(*key.metadata, "chunks").items) {
            StoredTensor part{.spec = TensorSpec{pickledShape(fieldOf(*chunk, "sizes")), dtype}};
            part.corner = pickledShape(fieldOf(*chunk, "offsets"));
            part.strides = contiguousStrides(part.spec.shape);
            const auto place = m_places.find({key.flatName, part.corner});
            if (place == m_places.end() || part.corner.size() != tensor.spec.shape.size())
                rejectIndex("place for a chunk of '" + key.flatName + "'");
            locate(part, *place->second);
            if (part.spec.elements() > 0)
                tensor.parts.push_back(std::move(part));
        }
        return tensor;
    }

    void locate(StoredTensor& chunk, const PickleValue& place) {
        const std::string name = fieldOf(place, "relative_path").keyText();
        const auto [file, isNew] = m_fileByName.emplace(name, m_contents.files.size());
        if (std::error_code ignored;
            isNew && (contains(name, "/") || !std::filesystem::is_regular_file(m_folder / name, ignored)))
            throw Error(fmt::format("It is a distributed checkpoint, and its file {} is missing. Copy the files of all "
                                    "ranks into its folder.",
                                    name));
        if (isNew)
            m_contents.files.push_back(sourceFile(m_folder / name));
        SourceFile& source = m_contents.files[file->second];
        const std::int64_t start = fieldOf(place, "offset").integer;
        const std::int64_t bytes = fieldOf(place, "length").integer;
        if (start < 0 || bytes < 0 || bytes > source.bytes - start)
            throw Error(
                fmt::format("It is a distributed checkpoint, and its file {} is cut off. Copy that again.", name));
        chunk.file = file->second;
        chunk.storage = std::to_string(start);
        source.storages[chunk.storage] = {start, bytes, /*isArchive=*/true};
    }

    std::filesystem::path m_folder;
    Pickle m_pickle;
    FileContents m_contents;
    std::vector<SavedKey> m_keys = std::vector<SavedKey>(1);
    /// By a tensor's name and a chunk's corner.
    std::map<std::pair<std::string_view, Shape>, const PickleValue*> m_places;
    std::map<std::string, int> m_fileByName;
};

} // namespace

std::string distributedIndexOf(const std::string& path) {
    if (path.ends_with(".distcp"))
        return std::filesystem::path(path).replace_filename(".metadata");
    return path.ends_with(".metadata") && contains(openFile(path)->readUpTo(0, 200), "checkpoint.metadata") ? path : "";
}

FileContents distributedContents(const std::string& indexPath) {
    if (std::error_code ignored; !std::filesystem::exists(indexPath, ignored))
        throw Error("It is one rank's part of a distributed checkpoint, and the hidden file .metadata, which says what "
                    "it holds, is not beside it. Copy the whole folder, with its hidden files.");
    return DistributedReader(indexPath).read();
}

StoredTensor openChunk(const FileContents& contents, const StoredTensor& chunk) {
    const SourceFile& file = contents.files.at(chunk.file);
    const SourceFile::Storage& storage = file.storages.at(chunk.storage);
    if (openFile(file.path)->readUpTo(storage.start, 2) != "PK")
        throw Error("Its chunks are compressed, or not in torch.save's format, so their values cannot be read. Convert "
                    "it with torch.distributed.checkpoint.format_utils.dcp_to_torch_save.");
    const Pickle pickle(Archive::openRange(file.path, storage.start, storage.bytes).read("data.pkl"));
    auto tensor = asTensor(pickle.root(), "data/");
    if (!tensor || tensor->spec != chunk.spec)
        throw Error(fileName(file.path) +
                    " does not hold what the .metadata beside it says. They may be of different checkpoints.");
    return std::move(*tensor);
}

} // namespace layerscope
