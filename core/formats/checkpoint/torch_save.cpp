#include "core/formats/checkpoint/torch_save.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/formats/io/limits.h"
#include "core/formats/pickle/pickled_tensor.h"
#include "core/formats/pickle/safe_imports.h"
#include "core/formats/pickle/value_tree.h"

#include <fmt/format.h>

namespace layerscope {

namespace {

/// Calls `read` with ever longer prefixes of the file, because nothing says where a pickle ends.
FileContents readGrowingStart(const std::string& path, FileContents (*read)(const std::string& path, Pickle&)) {
    const auto file = openFile(path);
    for (std::int64_t length = 1 << 18;; length *= 4) {
        try {
            Pickle pickle(file->readUpTo(0, length));
            return read(path, pickle);
        } catch (const PickleCutOff&) {
            if (length >= file->size())
                throw;
            if (length >= limits::indexBytes)
                throw Error("Its pickled index is over the limit of 1 GiB, far more than any real model's.");
        }
    }
}

FileContents contentsOf(const Pickle& pickle, const PickleValue& root, std::string container,
                        const std::string& folder) {
    FileContents contents{.container = std::move(container),
                          .version = "pickle protocol " +
                                     (pickle.protocol() < 2 ? "0 or 1" : std::to_string(pickle.protocol()))};
    addValueTree(contents, {{"", &root, folder}});
    addImports(contents, pickle.imports());
    return contents;
}

/// After the pickles come the storages in the order of their keys, each as a count of 8 bytes and its elements.
void locateStorages(const Pickle& pickle, const PickleValue& keys, SourceFile& file) {
    for (const PickleValue* id : pickle.persistentIds()) {
        if (id->items.size() > 4)
            file.storages[id->items[2]->keyText()].bytes =
                TensorSpec{{id->items[4]->integer}, dtypeNamed(id->items[1]->text)}.bytes();
    }
    auto position = static_cast<std::int64_t>(pickle.end());
    for (const PickleValue* key : keys.items) {
        SourceFile::Storage& storage = file.storages[key->keyText()];
        storage.start = position + 8;
        position = storage.start + storage.bytes;
        if (position > file.bytes)
            throw Error(fmt::format("It is cut off: its tensors go on past its {}. Download or copy it again.",
                                    bytesText(file.bytes)));
    }
    std::erase_if(file.storages, [](const auto& named) { return named.second.start < 0; });
}

/// Five pickles: the magic number, the version, the system, the object, and the keys of its storages.
FileContents readLegacy(const std::string& path, Pickle& pickle) {
    const std::int64_t version = pickle.readNext().integer;
    pickle.readNext();
    const PickleValue& root = pickle.readNext();
    const PickleValue& keys = pickle.readNext();
    FileContents contents = contentsOf(pickle, root, "legacy torch.save format, from before PyTorch 1.6", "");
    contents.version = fmt::format("{}, {}", version, contents.version);
    locateStorages(pickle, keys, contents.files.emplace_back(sourceFile(path)));
    return contents;
}

FileContents readPlain(const std::string& path, Pickle& pickle) {
    FileContents contents = contentsOf(pickle, pickle.root(), "plain Python pickle", "");
    contents.files.push_back(sourceFile(path));
    return contents;
}

void addStorages(const StoredTensor& tensor, const Archive& archive, SourceFile& file) {
    if (!tensor.storage.empty())
        file.storages[tensor.storage].bytes = archive.compressedSize(tensor.storage);
    for (const auto& part : tensor.parts)
        addStorages(part, archive, file);
}

} // namespace

SourceFile sourceFile(const std::string& path) {
    return {.path = path, .bytes = openFile(path)->size(), .identity = identityOf(path)};
}

void addArchiveFile(FileContents& contents, const std::string& path, const Archive& archive, const std::string& inner) {
    const auto record = [&](const char* name) {
        return archive.has(inner + name) ? std::string(trimmed(archive.stream(inner + name)->readUpTo(0, 20))) : "";
    };
    SourceFile& file = contents.files.emplace_back(sourceFile(path));
    file.bigEndian = record("byteorder") == "big";
    file.storages.reserve(contents.tensors.size());
    for (const auto& tensor : contents.tensors)
        addStorages(tensor, archive, file);
    if (const std::string version = record("version") + record(".data/version"); !version.empty())
        contents.version = "archive " + version + (contents.version.empty() ? "" : ", ") + contents.version;
    if (archive.isWrapped())
        contents.container += ", inside another zip";
}

FileContents zipCheckpointContents(const std::string& path, const Archive& archive, const std::string& inner) {
    const Pickle pickle(archive.read(inner + "data.pkl"));
    FileContents contents = contentsOf(pickle, pickle.root(), "zip archive from torch.save", inner + "data/");
    addArchiveFile(contents, path, archive, inner);
    return contents;
}

FileContents legacyCheckpointContents(const std::string& path) {
    return readGrowingStart(path, readLegacy);
}

FileContents plainPickleContents(const std::string& path) {
    return readGrowingStart(path, readPlain);
}

} // namespace layerscope
