#include "core/formats/checkpoint/model_folder.h"

#include "core/base/json_form.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/formats/io/byte_source.h"
#include "core/formats/io/limits.h"
#include "core/formats/io/sniff.h"
#include "core/formats/pickle/safe_imports.h"
#include "core/formats/pickle/value_tree.h"
#include "core/model/layers/model.h"

#include <fmt/format.h>

#include <filesystem>
#include <unordered_set>

namespace layerscope {

namespace {

namespace fs = std::filesystem;

struct Candidate {
    /// Lower is likelier.
    std::tuple<int, int, std::int64_t> rank;
    fs::path path;
};

/// A file with a usual model name is a candidate whatever it holds, so that a Git LFS pointer is reported as such.
std::optional<int> rankOf(const fs::path& path) {
    const std::string name = path.filename();
    const auto usual = split(
        "model.safetensors.index.json model.safetensors pytorch_model.bin.index.json pytorch_model.bin best.pt", ' ');
    if (const auto place = std::find(usual.begin(), usual.end(), name); place != usual.end())
        return place - usual.begin();
    // One file stands for a distributed checkpoint. A trainer may put its optimizer's in a folder of its own.
    if (name == "__0_0.distcp")
        return path.parent_path().filename().string().starts_with("optim") ? 30 : 15;
    try {
        const Container container = sniff(path).container;
        const bool named = isOneOf(lastName(name), "pt pth pt2 ptl jit ts torchscript ckpt bin tar safetensors");
        if (container == Container::ShardIndex)
            return 10;
        if (container == Container::Safetensors || container == Container::Legacy ||
            (named && container != Container::Unknown))
            return container == Container::Foreign ||
                           isOneOf(firstName(name), "optimizer scheduler scaler training_args rng_state")
                       ? 30
                       : 20;
    } catch (const Error&) {
        return std::nullopt;
    }
    return std::nullopt;
}

std::vector<Candidate> candidatesIn(const std::string& folder) {
    constexpr int deepest = 2; // as in a Hugging Face cache's snapshots/HASH/
    int filesLeft = 5000;
    std::vector<Candidate> found;
    std::error_code code;
    fs::recursive_directory_iterator entry(folder, code);
    if (code)
        throw Error(code.message() + ". Check that you may read the folder.");
    for (; !code && entry != fs::recursive_directory_iterator() && filesLeft-- > 0; entry.increment(code)) {
        std::error_code ignored;
        const std::string name = entry->path().filename();
        const bool readable =
            !entry->is_directory(ignored) || fs::directory_iterator(entry->path(), ignored) != fs::directory_iterator();
        if (entry.depth() >= deepest || name.starts_with('.') || name == "blobs" || !readable)
            entry.disable_recursion_pending();
        if (const auto rank = entry->is_regular_file(ignored) ? rankOf(entry->path()) : std::nullopt)
            found.push_back(
                {{entry.depth(), *rank, -static_cast<std::int64_t>(entry->file_size(ignored))}, entry->path()});
    }
    std::sort(found.begin(), found.end(),
              [](const auto& a, const auto& b) { return std::tie(a.rank, a.path) < std::tie(b.rank, b.path); });
    return found;
}

void moveToFile(StoredTensor& tensor, int file) {
    tensor.file = file;
    for (auto& part : tensor.parts)
        moveToFile(part, file);
}

/// The names of the tensors in each shard.
std::map<std::string, std::vector<std::string>> readIndex(const std::string& path) {
    std::map<std::string, std::vector<std::string>> shards;
    try {
        const nlohmann::json index = parseJson(openFile(path)->readUpTo(0, limits::safetensorsHeaderBytes));
        for (const auto& [tensor, shard] : index.at("weight_map").items())
            shards[shard.get<std::string>()].push_back(tensor);
    } catch (const nlohmann::json::exception&) {
        throw Error("It is an index of shards, but not whole JSON with a weight_map of file names. Download it again.");
    }
    if (shards.empty())
        throw Error("It is an index of shards that names none. Download it again.");
    std::vector<std::string> missing;
    for (const auto& [shard, tensors] : shards) {
        std::error_code ignored;
        if (fs::path(shard).is_absolute() || *fs::path(shard).lexically_normal().begin() == "..")
            throw Error(fmt::format(
                "It names the shard {}, which is outside its own folder. Put the shards beside the index.", shard));
        if (!fs::exists(fs::path(path).parent_path() / shard, ignored))
            missing.push_back(shard);
    }
    if (!missing.empty())
        throw Error(fmt::format("{} of its {} shards {} missing: {}. Download the whole folder again.", missing.size(),
                                shards.size(), missing.size() == 1 ? "is" : "are", shortList(missing, 3)));
    return shards;
}

} // namespace

bool holdsModelFile(const std::string& folder) {
    return !candidatesIn(folder).empty();
}

FolderChoice chooseInFolder(const std::string& folder) {
    if (std::error_code ignored; fs::exists(fs::path(folder) / "data.pkl", ignored))
        throw Error("It is a PyTorch file that has been unzipped into a folder. Open the file itself, or zip the "
                    "folder again.");
    const auto found = candidatesIn(folder);
    if (found.empty())
        throw Error("This folder holds no model: no checkpoint, safetensors file or index of shards. Choose the folder "
                    "with the weights, or the file itself.");
    FolderChoice choice{found[0].path};
    for (std::size_t i = 1; i < found.size(); ++i) {
        if (!isNamedAsShard(found[i].path) && std::get<1>(found[i].rank) < 30)
            choice.others.push_back(found[i].path.lexically_relative(folder));
    }
    return choice;
}

FileContents shardedContents(const std::string& indexPath,
                             const std::function<FileContents(const std::string&)>& read) {
    const auto shards = readIndex(indexPath);
    FileContents all;
    std::vector<std::pair<std::string, StoredTensor>> tensors;
    std::set<std::string> imports;
    for (const auto& [name, promised] : shards) {
        try {
            FileContents shard = read(fs::path(indexPath).parent_path() / name);
            // A tensor that is in several shards is taken from the shard that the index names.
            std::unordered_set<std::string> wanted(promised.begin(), promised.end());
            for (const auto& value : shard.values) {
                if (value.parent != 0 || value.tensor < 0 || wanted.erase(value.name) == 0)
                    continue;
                moveToFile(shard.tensors[value.tensor], static_cast<int>(all.files.size()));
                tensors.emplace_back(value.name, std::move(shard.tensors[value.tensor]));
            }
            if (!wanted.empty())
                throw Error(
                    fmt::format("It lacks '{}', which the index says it has. Download both again.", *wanted.begin()));
            for (const auto& import : shard.imports)
                imports.insert(import.name);
            all.files.push_back(std::move(shard.files.at(0)));
            all.container = fmt::format("{}, in {} shards", shard.container, shards.size());
            all.version = shard.version;
        } catch (const Error& error) {
            throw Error(fmt::format("Its shard {} does not open. {}", name, error.what()));
        }
    }
    std::sort(tensors.begin(), tensors.end(),
              [](const auto& a, const auto& b) { return isNaturallyBefore(a.first, b.first); });
    addValue(
        all, -1,
        {.type = "dict", .text = groupedText(std::ssize(tensors)) + " tensors", .role = FileValue::Role::StateDict});
    for (auto& [name, tensor] : tensors)
        addTensorValue(all, 0, name, std::move(tensor));
    addImports(all, imports);
    return all;
}

std::string configBeside(const std::string& path) {
    return fs::absolute(path).parent_path() / "config.json";
}

bool isNamedAsShard(const std::string& path) {
    const std::string name = fileName(path);

    const auto mark = name.rfind("-of-0");
    return mark != std::string::npos &&
           parseInteger(firstName(std::string_view(name).substr(mark + 4))).value_or(0) > 1;
}

} // namespace layerscope
