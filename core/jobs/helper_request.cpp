#include "core/jobs/helper_request.h"

#include "core/formats/torchscript/input_guess.h"
#include "core/formats/read_model.h"
#include "core/base/error.h"
#include "core/model/file_contents.h"
#include "core/base/text.h"

#include <QDateTime>
#include <QDir>
#include <QJsonArray>

namespace layerscope {

namespace {

QString text(std::string_view view) {
    return QString::fromUtf8(view.data(), std::ssize(view));
}

QJsonArray numbers(const Shape& shape) {
    QJsonArray list;
    for (const qint64 number : shape)
        list << number;
    return list;
}

QJsonArray texts(const std::vector<std::string>& strings) {
    QJsonArray list;
    for (const auto& each : strings)
        list << text(each);
    return list;
}

std::vector<std::string> strings(const QJsonValue& list) {
    std::vector<std::string> all;
    for (const auto each : list.toArray())
        all.push_back(each.toString().toStdString());
    return all;
}

QString stamp(const QFileInfo& file) {
    return QStringLiteral("%1 %2 ").arg(file.lastModified().toMSecsSinceEpoch()).arg(file.size()) +
           file.absoluteFilePath();
}

QJsonArray inputsJson(const Inputs& inputs) {
    constexpr std::array kinds{"tensor", "int", "float", "bool", "str", "none", "file"};
    QJsonArray list;
    for (const auto& input : inputs) {
        list << QJsonObject{{"name", text(input.name)},
                            {"kind", kinds.at(static_cast<std::size_t>(input.kind))},
                            {"shape", numbers(input.shape)},
                            {"dtype", input.dtype ? text(dtypeName(*input.dtype)) : QString()},
                            {"value", text(input.value)},
                            {"stamp", input.kind == InputKind::File ? stamp(QFileInfo(text(input.value))) : QString()}};
    }
    return list;
}

QFileInfo configBeside(const Model& checkpoint) {
    return QFileInfo(QFileInfo(text(checkpoint.contents->files.at(0).path)).dir(), "config.json");
}

/// The keys from the top of the file to the model, which may have dots in them.
QJsonArray keysToPart(const Model& checkpoint) {
    const FileContents& contents = *checkpoint.contents;
    const auto part = std::find_if(contents.parts.begin(), contents.parts.end(),
                                   [&](const auto& it) { return it.key == checkpoint.part; });
    QJsonArray keys;
    for (int value = part->value; value > 0; value = contents.values[value].parent)
        keys.prepend(text(contents.values[value].name));
    return keys;
}

std::vector<std::string> notesOn(const BuildRecord& build) {
    std::vector<std::string> notes{build.how};
    if (build.architectures.size() > 1)
        notes[0] += " It also fits " + briefList({build.architectures.begin() + 1, build.architectures.end()}, 3) +
                    ": choose under Architecture, or with --architecture.";
    if (!build.missingKeys.empty())
        notes.push_back("Missing from the checkpoint, and left as initialised: " + briefList(build.missingKeys, 5) +
                        ".");
    if (!build.unexpectedKeys.empty())
        notes.push_back(
            "Unexpected in the checkpoint, and left out of these figures: " + briefList(build.unexpectedKeys, 5) + ".");
    return notes;
}

} // namespace

bool needsUnpickling(const Model& checkpoint, const BuildOptions& options) {
    return checkpoint.kind == FileKind::PickledModule && options.code.empty() && options.architecture.empty();
}

void checkBuildable(const Model& checkpoint, const BuildOptions& options) {
    if (!checkpoint.runnable())
        throw Error("It has no graph and no model weights.");
    for (const auto& file : checkpoint.contents->files) {
        if (modificationTime(file.path) != file.modified)
            throw Error("It has changed or gone since it was opened. Open it again.");
        if (file.bigEndian)
            throw Error("It was saved on a big-endian machine. Load and save it again with PyTorch on this one.");
    }
    if (needsUnpickling(checkpoint, options) && !options.trust) {
        throw Error(
            "It is a whole pickled module, and loading one runs its code. Beyond PyTorch's safe list it would import " +
            briefList(checkpoint.contents->unsafeImports(), 40) +
            ". If you trust it, add --trust; or name your own code with --model.");
    }
}

QList<QStringList> wantedModules(const Model& checkpoint, const BuildOptions& options) {
    if (!options.code.empty())
        return {{text(firstName(options.code)).section(':', 0, 0)}};
    if (!needsUnpickling(checkpoint, options)) {
        QFile config(configBeside(checkpoint).filePath());
        const QByteArray settings =
            configBeside(checkpoint).isFile() && config.open(QIODevice::ReadOnly) ? config.read(1 << 22) : QByteArray();
        return {settings.contains("\"architecture\"") ? QStringList{"timm"}
                : settings.contains("\"model_type\"") ? QStringList{"transformers"}
                                                      : QStringList{"torchvision", "timm"}};
    }
    QList<QStringList> packages;
    for (const auto& name : checkpoint.contents->unsafeImports()) {
        if (const QStringList package{text(firstName(name))}; packages.size() < 50 && !packages.contains(package))
            packages << package;
    }
    return packages;
}

QJsonObject helperRequest(const Model& checkpoint, const RunSettings& settings, const BuildOptions& options) {
    const QFileInfo config = configBeside(checkpoint);
    QJsonArray stamps{config.isFile() ? stamp(config) : QString(),
                      options.code.empty() ? QString() : QDir::currentPath()};
    for (const auto& file : checkpoint.contents->files)
        stamps << stamp(QFileInfo(text(file.path)));
    // A smaller one is built with its weights, so that one export serves the dry run and the timed one.
    constexpr std::int64_t largeModelBytes = std::int64_t{1} << 30;
    std::int64_t weightBytes = 0;
    for (const auto& layer : checkpoint.tree.layers()) {
        for (const auto& weight : layer.weights)
            weightBytes += weight.sharedWith.empty() ? weight.spec.bytes() : 0;
    }
    QJsonArray guesses;
    for (const auto& guess : guessFirstInput(checkpoint.tree))
        guesses << inputsJson({guess});
    const QFileInfo file(text(checkpoint.contents->files[0].path));
    return {{"file", file.absoluteFilePath()},
            {"name", file.absoluteDir().dirName() + "/" + file.fileName()},
            {"stamps", stamps},
            {"part", keysToPart(checkpoint)},
            {"config", config.isFile() ? config.absoluteFilePath() : QString()},
            {"unpickle", needsUnpickling(checkpoint, options)},
            {"code", text(options.code)},
            {"arguments", texts(options.codeArguments)},
            {"architecture", text(options.architecture)},
            {"inputs", inputsJson(settings.inputs)},
            {"guesses", guesses},
            {"training", settings.training.has_value()},
            {"any_batch", settings.resizesBatch()},
            {"on_meta", settings.onShapesAlone() && weightBytes > largeModelBytes}};
}

QJsonArray tensorPlaces(const Model& checkpoint) {
    const FileContents& contents = *checkpoint.contents;
    QJsonArray places;
    for (const auto& layer : checkpoint.tree.layers()) {
        for (const auto& weight : layer.weights) {
            const StoredTensor& tensor = contents.tensors.at(weight.tensor);
            const SourceFile& file = contents.files.at(tensor.file);
            const auto found = file.storages.find(tensor.storage);
            const auto storage = found == file.storages.end() ? SourceFile::Storage() : found->second;
            places << QJsonObject{{"name", text(childPath(layer.path, weight.name))},
                                  {"dtype", text(dtypeName(tensor.spec.dtype))},
                                  {"shape", numbers(tensor.spec.shape)},
                                  {"strides", numbers(tensor.strides)},
                                  {"offset", qint64{tensor.offset}},
                                  {"file", QFileInfo(text(file.path)).absoluteFilePath()},
                                  {"storage", storage.bytes > 0 ? text(tensor.storage) : QString()},
                                  {"start", qint64{storage.start}},
                                  {"bytes", qint64{storage.bytes}}};
        }
    }
    return places;
}

Model builtModel(const std::shared_ptr<const Model>& checkpoint, const std::string& graphFile,
                 const QJsonObject& record) {
    Model model = *checkpoint;
    model.tree = readModel(graphFile).tree;
    for (const auto& layer : checkpoint->tree.layers()) {
        const auto same = model.tree.find(layer.path);
        if (same && !layer.settings.empty())
            model.tree.setSettings(*same, layer.settings);
        if (same && model.tree.layers()[*same].type.empty()) // a graph does not name a container that is never called
            model.tree.setType(*same, layer.type);
    }
    model.builtFrom = checkpoint;
    model.build = {record["how"].toString().toStdString(), strings(record["architectures"]),
                   strings(record["missing_keys"]), strings(record["unexpected_keys"])};
    const auto notes = notesOn(*model.build);
    model.notes.insert(model.notes.begin(), notes.begin(), notes.end());
    return model;
}

} // namespace layerscope
