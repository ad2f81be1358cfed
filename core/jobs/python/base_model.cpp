#include "core/jobs/python/base_model.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/formats/blueprint.h"
#include "core/formats/checkpoint/packed_weights.h"
#include "core/model/layers/file_contents.h"
#include "core/model/layers/weight_storage.h"

#include <QDir>

namespace layerscope {
namespace {

QStringList placesOfBase(const Model& adapter) {
    const QString name = QString::fromStdString(adapter.adapter.value().base);
    const QDir own = QFileInfo(QString::fromStdString(adapter.contents->files.at(0).path)).absoluteDir();
    QStringList places{own.path()};
    if (name.isEmpty())
        return places;
    places << own.filePath(name) << name << own.filePath("../" + name) << own.filePath("../" + QDir(name).dirName());
    const QString home = qEnvironmentVariable(
        "HF_HOME", qEnvironmentVariable("XDG_CACHE_HOME", QDir::homePath() + "/.cache") + "/huggingface");
    const QDir snapshots(qEnvironmentVariable("HF_HUB_CACHE", home + "/hub") + "/models--" +
                         QString(name).replace('/', "--") + "/snapshots");
    for (const QFileInfo& snapshot : snapshots.entryInfoList(QDir::Dirs | QDir::NoDotAndDotDot, QDir::Time))
        places << snapshot.filePath();
    return places;
}

void addPackedBytes(Model& built, const Model& file) {
    std::map<std::string, std::int64_t, std::less<>> packedBytes;
    bool hasPackedExperts = false;
    for (const Layer& layer : file.tree.layers()) {
        const std::string owner = layer.path.substr(0, (layer.path + ".").find(".weight."));
        for (const Weight& weight : layer.weights) {
            packedBytes[owner] += weight.packed ? heldBytes(weight, std::nullopt) : 0;
            hasPackedExperts |= weight.packed && contains(layer.path + ".", ".experts.");
        }
    }
    std::set<std::string> names = quantizableMatrices(built);
    if (hasPackedExperts || file.kind == FileKind::Blueprint)
        names.merge(stackedExperts(built));
    // What the file does not have under that name is as its settings say.
    const WeightStorage asNamed(built,
                                {.quantization = file.quantization, .quantizationLayout = file.quantizationLayout});
    std::erase_if(names, [&](const std::string& name) {
        const bool isInFile = lastName(name) == "weight" ? packedBytes.contains(parentPath(name)) : hasPackedExperts;
        return !isInFile && !asNamed.quantizes(name);
    });
    for (const std::string& name : names) {
        const auto stored = lastName(name) == "weight" ? packedBytes.find(parentPath(name)) : packedBytes.end();
        for (Weight& weight : built.tree.weightsOf(built.tree.find(parentPath(name)))) {
            if (weight.name != lastName(name) || (stored != packedBytes.end() && stored->second == 0))
                continue;
            // transformers renames some layers as it loads them, and joins experts.
            weight.storedBytes = stored != packedBytes.end()
                                     ? stored->second
                                     : quantizedBytes(weight.spec, file.quantization, file.nestedScales,
                                                      file.quantizationLayout.groupSize);
            weight.packed = true;
        }
    }
}

} // namespace

bool isBuiltFromConfig(const Model& model, const BuildOptions& options) {
    return (model.adapter || model.quantization != Quantization::None) && model.kind != FileKind::Blueprint &&
           options.code.empty() && options.architecture.empty();
}

bool hasOnlyDryRuns(const Model& model, const BuildOptions& options) {
    return isBuiltFromConfig(model, options) && model.quantization != Quantization::None;
}

std::string baseConfigOf(const Model& adapter, const BuildOptions& options) {
    for (const QString& place :
         options.base.empty() ? placesOfBase(adapter) : QStringList(QString::fromStdString(options.base))) {
        const QFileInfo config(place.endsWith(".json") ? place : place + "/config.json");
        if (std::string path = config.absoluteFilePath().toStdString(); isModelConfig(path))
            return path;
    }
    const std::string& name = adapter.adapter.value().base;
    throw Error({NoticeCode::NeedsBase,
                 !options.base.empty()
                     ? options.base + " has no config.json of a model, so it cannot be this adapter's base."
                     : "It is a LoRA adapter, and its base model" + (name.empty() ? "" : ", " + name + ",") +
                           " was not found on this machine. Only that model's config.json is needed.",
                 Remedy::ChooseBase});
}

void addOwnWeights(Model& built, const Model& file) {
    if (file.quantization != Quantization::None)
        addPackedBytes(built, file);
    for (const Layer& layer : file.adapter ? file.tree.layers() : Layers()) {
        if (!isOneOf(lastName(layer.path), "lora_A lora_B") || layer.weights.empty())
            continue;
        const std::string_view path = pathInBase(layer.path);
        if (built.tree.find(path)) // the helper has added it
            continue;
        const LayerIndex adapted = built.tree.find(parentPath(path));
        const Shape& own = layer.weights[0].spec.shape;
        const auto fits = [&](const Weight& it) {
            return std::count(it.spec.shape.begin(), it.spec.shape.end(),
                              lastName(path) == "lora_A" ? own.back() : own.front()) > 0;
        };
        if (own.empty() || !adapted ||
            std::none_of(built.tree.layers()[adapted].weights.begin(), built.tree.layers()[adapted].weights.end(),
                         fits))
            throw Error({NoticeCode::NeedsBase,
                         "This adapter does not fit that base model, at " + std::string(parentPath(path)) + ".",
                         Remedy::ChooseBase});
        built.tree.addWeight(childPath(path, "weight"), layer.weights[0].spec, false, "").packed = true;
    }
}

} // namespace layerscope
