#include "core/jobs/python/helper_request.h"

#include "core/base/text.h"
#include "core/formats/blueprint.h"
#include "core/formats/checkpoint/image_size.h"
#include "core/formats/checkpoint/model_folder.h"
#include "core/formats/torchscript/input_guess.h"
#include "core/formats/values/sparsity.h"
#include "core/jobs/images/image_inputs.h"
#include "core/jobs/python/base_model.h"
#include "core/jobs/python/preconditions.h"
#include "core/model/layers/file_contents.h"
#include "core/model/layers/input_binding.h"

#include <QFile>

#include <filesystem>

namespace layerscope {
namespace {

/// "" if there is none.
std::string configOf(const Model& checkpoint) {
    if (checkpoint.kind == FileKind::Lent)
        return "";
    if (checkpoint.kind == FileKind::Blueprint)
        return blueprintOf(checkpoint.file).config;
    const std::string path = configBeside(checkpoint.contents->files.at(0).path);
    std::error_code ignored;
    return std::filesystem::is_regular_file(path, ignored) ? path : "";
}

QByteArray configText(const Model& checkpoint) {
    QFile config(QString::fromStdString(configOf(checkpoint)));
    return config.exists() && config.open(QIODevice::ReadOnly) ? config.read(1 << 22) : QByteArray();
}

bool isOfDiffusers(const QByteArray& config) {
    return config.contains(R"("_class_name")");
}

/// The keys from the top of the file to the model, which may have dots in them.
std::vector<std::string> keysToPart(const Model& checkpoint) {
    const FileContents& contents = *checkpoint.contents;
    const auto part = std::find_if(contents.parts.begin(), contents.parts.end(),
                                   [&](const auto& it) { return it.key == checkpoint.part; });
    std::vector<std::string> keys;
    for (int value = part->value; value > 0; value = contents.values[value].parent)
        keys.insert(keys.begin(), contents.values[value].name);
    return keys;
}

/// What says which model it is.
HelperRequest subjectOf(const Model& checkpoint, const BuildOptions& options) {
    if (checkpoint.kind == FileKind::Lent)
        return {.architecture = std::string(lentPrefix) + checkpoint.file, .blueprint = true};
    if (checkpoint.kind == FileKind::Blueprint) {
        const Blueprint blueprint = blueprintOf(checkpoint.file);
        return {.config = blueprint.config,
                .code = blueprint.code,
                .arguments = options.codeArguments,
                .architecture = blueprint.architecture,
                .blueprint = true};
    }
    if (isBuiltFromConfig(checkpoint, options))
        return {.config = checkpoint.adapter ? baseConfigOf(checkpoint, options) : configOf(checkpoint),
                .blueprint = true};
    const auto file = std::filesystem::absolute(checkpoint.contents->files.at(0).path).lexically_normal();
    return {.file = file,
            .name = file.parent_path().filename() / file.filename(),
            .part = keysToPart(checkpoint),
            .config = configOf(checkpoint),
            .unpickle = needsUnpickling(checkpoint, options),
            .code = options.code,
            .arguments = options.codeArguments,
            .architecture = options.architecture};
}

/// A pass over it on the CPU, to try the input, would take long.
bool hasLongText(const RunSettings& settings) {
    constexpr std::int64_t usualTokens = 512;
    return settings.serving() || settings.tokens.value_or(0) > usualTokens ||
           std::any_of(settings.inputs.begin(), settings.inputs.end(), [](const InputSpec& it) {
               return it.shape.size() == 2 && it.shape[1] > usualTokens &&
                      (it.dtype ? !isPrecision(*it.dtype) : it.name.ends_with("ids"));
           });
}

QString packageOf(std::string_view dottedName) {
    return QString::fromStdString(std::string(firstName(dottedName)));
}

Notices notesOn(const BuildRecord& build) {
    Notices notes;
    if (!build.how.empty()) // a lent module has not been built
        notes.push_back({NoticeCode::HowBuilt, build.how});
    if (!notes.empty() && build.architectures.size() > 1) {
        notes[0].text +=
            " It also fits " + shortList({build.architectures.begin() + 1, build.architectures.end()}, 3) + ".";
        notes[0].remedy = Remedy::ChooseArchitecture;
    }
    for (const std::string& assumption : build.assumptions)
        notes.push_back({NoticeCode::HowBuilt, assumption});
    if (!build.missingKeys.empty())
        notes.push_back({NoticeCode::KeysDiffer, "Missing from the checkpoint, and left as initialised: " +
                                                     shortList(build.missingKeys, 5) + "."});
    if (!build.unexpectedKeys.empty())
        notes.push_back({NoticeCode::KeysDiffer, "Unexpected in the checkpoint, and left out of these figures: " +
                                                     shortList(build.unexpectedKeys, 5) + "."});
    return notes;
}

} // namespace

QList<QStringList> wantedModules(const Model& checkpoint, const BuildOptions& options) {
    if (checkpoint.kind == FileKind::Lent)
        return {};
    if (isBuiltFromConfig(checkpoint, options))
        return {{isOfDiffusers(configText(checkpoint)) ? "diffusers" : "transformers"}};
    const HelperRequest subject = subjectOf(checkpoint, options);
    if (!subject.code.empty())
        return {{packageOf(subject.code).section(':', 0, 0)}};
    if (subject.blueprint && subject.config.empty())
        return {{QString::fromStdString(subject.architecture).section(':', 0, 0)}};
    if (!needsUnpickling(checkpoint, options)) {
        const QByteArray settings = configText(checkpoint);
        return {isOfDiffusers(settings)                 ? QStringList{"diffusers"}
                : settings.contains("\"architecture\"") ? QStringList{"timm"}
                : settings.contains("\"model_type\"")   ? QStringList{"transformers"}
                                                        : QStringList{"torchvision", "timm"}};
    }
    QList<QStringList> packages;
    for (const auto& name : checkpoint.contents->unsafeImports()) {
        if (const QStringList package{packageOf(name)}; packages.size() < 50 && !packages.contains(package))
            packages << package;
    }
    return packages;
}

HelperRequest helperRequest(const Model& checkpoint, const RunSettings& settings, const JobOptions& job,
                            bool scalesImages) {
    HelperRequest request = subjectOf(checkpoint, job.build);
    if (!request.config.empty())
        checkConfigSizes(request.config);
    // A smaller one is built with its weights, so that one export serves the dry run and the timed one.
    constexpr std::int64_t largeModelBytes = std::int64_t{1} << 30;
    const bool large =
        request.blueprint || checkpoint.tree.weightBytes() > largeModelBytes || memoryShortage(checkpoint);
    // Without weights its blocks are traced once, and a language model needs no values.
    const bool forecastsText = settings.as<ForecastTask>() && configText(checkpoint).contains("ForCausalLM");
    request.weightless = (large || forecastsText || hasLongText(settings)) &&
                         (settings.host.empty() ? settings.onShapesAlone() : job.host.shapesOnly);
    request.training = settings.training().has_value();
    request.forecast = settings.as<ForecastTask>() != nullptr;
    request.mayRunLive = settings.engine != Engine::LibTorch;
    request.anyBatch = settings.resizesBatch();
    request.tokens = settings.tokens;
    request.eagerAttention = settings.eagerAttention;
    if (configText(checkpoint).contains("\"vision_config\"")) { // for any other, these would only split the cache
        request.textOnly = settings.serving().has_value();
        const auto* profile = settings.as<ProfileTask>();
        if (request.anyBatch && !request.textOnly && !settings.microbatch && (!profile || profile->sweep.empty()))
            request.onlyBatch = settings.batch.value_or(static_cast<int>(batchSizeOf(settings.inputs)));
    }
    request.sources = checkpoint.sources;
    if (request.blueprint && !request.config.empty()) {
        // A graph cannot tell a deliberate float32, as in a norm, from the model's own precision.
        request.precision = settings.precision;
        request.quantized = checkpoint.quantization != Quantization::None;
        request.sources.push_back(sourceAt(request.config));
    }
    if (const auto size = imageSizeOf(checkpoint, std::filesystem::path(request.config).parent_path())) {
        request.imageSize = size->sides;
        request.imageSizeSource = size->source;
    }
    if (checkpoint.adapter && request.blueprint && !request.forecast) // a forecast's worker adds LoRA itself
        request.adapterScale = checkpoint.adapter->scale;
    for (const InputSpec& input : settings.inputs) {
        if (scalesImages && isImageInput(input)) // to the size that the model is built for
            continue;
        request.inputs.push_back({input});
        if (input.kind == InputKind::File)
            request.sources.push_back(sourceAt(input.value));
    }
    for (const InputSpec& guess : guessFirstInput(checkpoint.tree))
        request.guesses.push_back({guess});
    if (request.unpickle || !request.code.empty()) // these decide which modules are found
        request.environment = {std::filesystem::current_path(), qgetenv("PYTHONPATH").toStdString()};
    return request;
}

RunSettings settingsForBuilt(RunSettings settings, const Built& report) {
    // It has the user's inputs as its own. Only a file may hold more than that: a whole data set.
    std::erase_if(settings.inputs, [](const InputSpec& input) { return input.kind != InputKind::File; });
    if (settings.resizesBatch())
        settings.batch = settings.batch.value_or(report.batch);
    return settings;
}

Model builtModel(const std::shared_ptr<const Model>& checkpoint, LayerTree tree, const Built& report) {
    Model model = *checkpoint;
    model.tree = std::move(tree);
    for (const auto& layer : checkpoint->tree.layers()) {
        const LayerIndex same = model.tree.find(layer.path);
        if (same && !layer.settings.empty())
            model.tree.setSettings(same, layer.settings);
        if (same && model.tree.layers()[same].type.empty()) // a graph does not name a container that is never called
            model.tree.setType(same, layer.type);
    }
    if (report.record.missingKeys.empty() && !report.record.architectures.empty() &&
        report.record.architectures[0].starts_with("transformers:"))
        addOwnWeights(model, *checkpoint);
    copySparsity(*checkpoint, model);
    model.builtFrom = checkpoint;
    model.build = report.record;
    for (const Dependency& dependency : report.dependencies) {
        if (dependency.kind == Dependency::Kind::File)
            model.sources.push_back(sourceAt(dependency.name));
    }
    const Notices notes = notesOn(report.record);
    model.notes.insert(model.notes.begin(), notes.begin(), notes.end());
    return model;
}

} // namespace layerscope
