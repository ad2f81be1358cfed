#include "core/formats/read_model.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/formats/blueprint.h"
#include "core/formats/checkpoint/checkpoint.h"
#include "core/formats/checkpoint/distributed.h"
#include "core/formats/checkpoint/model_folder.h"
#include "core/formats/checkpoint/packed_weights.h"
#include "core/formats/checkpoint/pipeline.h"
#include "core/formats/checkpoint/safetensors.h"
#include "core/formats/checkpoint/torch_save.h"
#include "core/formats/io/sniff.h"
#include "core/formats/pt2/exported_model.h"
#include "core/formats/torchscript/torchscript.h"
#include "core/formats/values/sparsity.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

namespace layerscope {

namespace {

using Part = std::optional<std::string>;

/// For a file that holds weights and no graph.
FileContents readWeights(const std::string& path) {
    switch (const Sign sign = sniff(path); sign.container) {
    case Container::Zip:
        return zipCheckpointContents(path, Archive::open(path));
    case Container::Legacy:
        return legacyCheckpointContents(path);
    case Container::PlainPickle:
        return plainPickleContents(path);
    case Container::Safetensors:
        return safetensorsContents(path);
    case Container::ShardIndex:
        throw Error("It is another index of shards. Download the folder again.");
    default:
        throw Error(sign.advice, sign.remedy);
    }
}

Model readArchive(const std::string& path, const Part& part) {
    const Archive archive = Archive::open(path);
    if (archive.has("archive_format") || archive.has("serialized_exported_program.json"))
        return readExportedModel(path, archive);
    if (archive.has("data.pkl"))
        return archive.has("constants.pkl") ? readTorchScript(path, archive)
                                            : checkpointModel(zipCheckpointContents(path, archive), part);
    if (archive.has("model.json") && archive.has("version"))
        throw Error("It is TorchScript from 2019, too old to load. Trace or script it again with a current PyTorch.");
    if (std::ranges::any_of(archive.names(), [](const std::string& name) { return name.ends_with(".npy"); }))
        throw Error("It is a NumPy .npz archive, not a PyTorch file. Save its arrays with torch.save.");
    if (archive.has("model.weights.h5"))
        throw Error("It is a Keras model, not a PyTorch file. Netron can show it.");
    if (archive.has(".data/version"))
        throw Error("It is a torch.package, which only its own Python code can load. Load it with "
                    "torch.package.PackageImporter, if you trust it, and save the model with torch.export.save or its "
                    "state dict with torch.save.");
    throw Error(
        fmt::format("It is a zip archive, but not one that PyTorch wrote{}. If a model is in it, unzip it first.",
                    archive.names().empty() ? "" : ": it holds " + shortList(archive.names(), 3)));
}

Model readByKind(const std::string& path, const Part& part) {
    if (const std::string index = distributedIndexOf(path); !index.empty())
        return checkpointModel(distributedContents(index), part);
    const Container container = sniff(path).container;
    if (container == Container::Zip)
        return readArchive(path, part);
    return checkpointModel(container == Container::ShardIndex ? shardedContents(path, readWeights) : readWeights(path),
                           part);
}

Model readFile(const std::string& path, const Part& part) {
    const Source opened = sourceAt(path);
    Model model = readByKind(path, part);
    model.file = path;
    model.sources = {opened};
    for (const SourceFile& shard : model.contents->files) {
        if (shard.path != path)
            model.sources.push_back({sourceAt(shard.path).path, shard.identity});
    }
    if (!model.hasGraph()) {
        model.sources.push_back(sourceAt(configBeside(path)));
        unpackWeights(model, configBeside(path));
        readAdapter(model, path);
    }
    findSparsity(model);
    if (part && model.hasGraph())
        throw Error(fmt::format("It holds one model, so there is no part '{}' to choose.", *part));
    if (isNamedAsShard(path))
        model.notes.push_back(
            {NoticeCode::PartOfModel,
             "This is one shard of a larger model. Open its index file or its folder to see the whole."});
    if (const auto names = model.contents->unsafeImports(); !names.empty() && model.kind != FileKind::PickledModule)
        model.notes.push_back(
            {NoticeCode::UnsafeImports,
             fmt::format(
                 "Loading this file in Python would import {}, beyond PyTorch's safe list. Nothing in it has been run.",
                 shortList(names, 3))});
    return model;
}

/// A distributed checkpoint is its folder, whichever of its files was given.
Model readRankFile(const std::string& path, const Part& part) {
    Model model = readFile(path, part);
    model.file = std::filesystem::absolute(path).lexically_normal().parent_path();
    return model;
}

Model readFolder(const std::string& folder, const Part& part) {
    if (const std::string config = folder + "/config.json"; isModelConfig(config) && !holdsModelFile(folder))
        return readBlueprint(config);
    const FolderChoice choice = chooseInFolder(folder);
    const std::string name = std::filesystem::path(choice.path).lexically_relative(folder);
    try {
        if (isNamedAsShard(choice.path))
            throw Error("It is one shard of several, and their index (a .index.json file) is missing. Download the "
                        "whole folder again.");
        Model model = readFile(choice.path, part);
        if (!choice.others.empty())
            model.notes.push_back(
                {NoticeCode::OtherModels,
                 fmt::format("Of the models in this folder, {} is shown. To see {}, open it by itself.", name,
                             shortList(choice.others, 3))});

        if (!model.hasGraph())
            model.file = folder;
        return model;
    } catch (const Error& error) {
        throw error.withPrefix(name.ends_with(".distcp") ? "" : fmt::format("Its file {} does not open. ", name));
    }
}

/// Its models run a different number of times for one picture, so they have no total and open one at a time.
Model readPipeline(const std::string& folder, const Part& part) {
    std::vector<std::string> names = modelsInPipeline(folder);
    const std::string name = part.value_or(names.front());
    if (std::erase(names, name) == 0)
        throw Error(fmt::format("This pipeline has no model '{}'. It has: {}.", name, join(names, ", ")),
                    Remedy::ChoosePart);
    Model model = readFolder(folder + "/" + name, std::nullopt);
    if (!names.empty())
        model.notes.push_back({NoticeCode::OtherModels,
                               fmt::format("These figures are of one call of this pipeline's {}, and leave out its {}. "
                                           "To see another of them, open its folder.",
                                           name, join(names, ", "))});
    return model;
}

} // namespace

Archive openTorchArchive(const std::string& path) {
    const Sign sign = sniff(path);
    if (sign.container != Container::Zip)
        throw Error(sign.advice.empty() ? "It is not a zip archive. Save it with torch.save in a current PyTorch."
                                        : sign.advice);
    return Archive::open(path);
}

Model readModel(const std::string& path, const Part& part) {
    try {
        if (isModelName(path) || isModelConfig(path)) {
            if (part)
                throw Error(fmt::format("It is one model, so there is no part '{}' to choose.", *part));
            return readBlueprint(path);
        }
        if (const std::string pipeline = pipelineFolderOf(path); !pipeline.empty())
            return readPipeline(pipeline, part);
        if (std::error_code ignored; !std::filesystem::is_directory(path, ignored))
            return distributedIndexOf(path).empty() ? readFile(path, part) : readRankFile(path, part);
        // Normalised so that the folder has a name even if it was given as "." or with a trailing slash.
        return readFolder((std::filesystem::absolute(path) / "").lexically_normal().parent_path(), part);
    } catch (const Error& error) {
        throw error.withPrefix("Cannot open " + (fileName(path).empty() ? path : fileName(path)) + ": ");
    }
}

} // namespace layerscope
