#include "core/jobs/python/engine_request.h"

#include "core/base/error.h"
#include "core/base/json_form.h"
#include "core/formats/io/archive.h"
#include "core/jobs/python/helper_request.h"
#include "core/jobs/python/request_json.h"
#include "core/jobs/python/tensor_places.h"
#include "core/model/layers/weight_storage.h"
#include "core/platform/machine.h"
#include "core/protocol/value_fields.h"

#include <QFileInfo>

namespace layerscope {
namespace {

using nlohmann::json;

/// Adds to a request what depends on where its files are.
using Completion = std::function<void(json& request, const PathMapping& find, const std::string& cache)>;

PythonEngine::Spec specOf(const RunSettings& settings, const JobOptions& options, Completion complete) {
    PythonEngine::Spec spec{.host = settings.host,
                            .options = options,
                            .needsAccelerator = settings.device != "cpu" && !settings.onShapesAlone(),
                            .isOnlyEngine = settings.engine == Engine::Python,
                            .capability = std::string(taskName(settings.task))};
    for (const InputSpec& input : settings.inputs) {
        if (input.kind == InputKind::File)
            spec.uploads.append({QString::fromStdString(input.value)});
    }
    spec.request = [=, complete = std::move(complete)](const PathMapping& find, const std::string& cache) {
        json request = requestJson(settings);
        for (const std::string& library : options.libraries)
            request["libraries"].push_back(find(library));
        complete(request, find, cache);
        return jsonText(request) + '\n';
    };
    return spec;
}

bool sendsShapesOnly(const RunSettings& settings, const JobOptions& options) {
    return !settings.host.empty() && options.host.shapesOnly;
}

/// A TorchScript file with the size of each tensor in place of its values. Single numbers stay: a trace has its sizes
/// and scales in them.
QByteArray outlineOf(const Archive& archive) {
    constexpr std::int64_t numberBytes = 8;
    json entries = json::object();
    for (const std::string& name : archive.names()) {
        const bool isConstant = name.starts_with("constants/");
        if (name.starts_with("data/") || name.starts_with("traced_inputs/") ||
            (isConstant && archive.size(name) > numberBytes))
            entries[name] = archive.size(name);
        else if (!name.starts_with("extra/") && !name.ends_with(".debug_pkl"))
            entries[name] = QByteArray::fromStdString(archive.read(name)).toBase64().toStdString();
    }
    return QByteArray::fromStdString(jsonText(entries));
}

/// "net.py" of "net.py:Net(depth=2)", if that is a file here; else "".
std::string codeFileOf(const std::string& code) {
    const std::string callable = code.substr(0, code.find('('));
    const std::string file = callable.substr(0, callable.rfind(':'));
    return file.ends_with(".py") && QFileInfo::exists(QString::fromStdString(file)) ? file : "";
}

} // namespace

PythonEngine::Spec devicesSpec(const std::string& host, const JobOptions& options) {
    PythonEngine::Spec spec =
        specOf({.host = host}, options, [](json& request, const auto&...) { request["settings"] = nullptr; });
    spec.needsAccelerator = true;
    spec.capability = Request().capability();
    return spec;
}

PythonEngine::Spec plainLoopSpec(const std::string& file, const RunSettings& settings, const JobOptions& options) {
    PythonEngine::Spec spec =
        specOf(settings, options, [file](json& request, const PathMapping& find, const auto& /*cache*/) {
            request.update({{"plain", true}, {"file", find(file)}});
        });
    spec.uploads.append({QString::fromStdString(file)});
    spec.capability = "plain";
    return spec;
}

PythonEngine::Spec graphSpec(const Model& model, const RunSettings& settings, const JobOptions& options) {
    const bool shapesOnly = sendsShapesOnly(settings, options);
    PythonEngine::Spec spec = specOf(settings, options,
                                     [fields = graphFields(model, shapesOnly), file = model.file](
                                         json& request, const PathMapping& find, const auto& /*cache*/) {
                                         request.update(fields);
                                         setGraphFile(request, find(file));
                                     });
    if (!shapesOnly)
        spec.uploads.append({QString::fromStdString(model.file)});
    else if (model.kind == FileKind::TorchScript)
        spec.uploads.append({QString::fromStdString(model.file), outlineOf(Archive::open(model.file))});
    return spec;
}

PythonEngine::Spec liveSpec(const Model& checkpoint, const RunSettings& settings, const JobOptions& options) {
    HelperRequest build = helperRequest(checkpoint, settings, options, /*scalesImages=*/false);
    addTensorPlaces(build, checkpoint);
    // How much a host has free is not known here.
    build.availableBytes = settings.host.empty() ? availableMemoryBytes() : std::numeric_limits<std::int64_t>::max();
    const bool shapesOnly = sendsShapesOnly(settings, options);
    if (shapesOnly && build.unpickle)
        throw Error("It is a pickled module that no Python here could export, so the host would need the whole file, "
                    "and not only shapes.");
    const std::string codeFile = codeFileOf(build.code);
    std::set<std::string> files{build.config, codeFile, build.unpickle ? build.file : ""};
    forEachPlace(build, [&](TensorPlace& place) {
        place.storage = shapesOnly ? "" : place.storage;
        files.insert(place.storage.empty() ? "" : place.file);
    });
    PythonEngine::Spec spec =
        specOf(settings, options, [=](json& request, const PathMapping& find, const std::string& cache) {
            HelperRequest there = build;
            for (std::string* path : {&there.file, &there.config})
                *path = find(*path);
            forEachPlace(there, [&](TensorPlace& place) { place.file = find(place.file); });
            for (HelperInput& input : there.inputs)
                input.spec.value = input.spec.kind == InputKind::File ? find(input.spec.value) : input.spec.value;
            there.code.replace(0, codeFile.size(), find(codeFile));
            there.index = cache; // the engine adds a name for its own versions
            there.environment.clear();
            request.update({{"build", parseJson(encode(there))}, {"shapes_only", shapesOnly}});
        });
    spec.modules = wantedModules(checkpoint, options.build);
    for (const std::string& file : files) {
        if (!file.empty())
            spec.uploads.append({QString::fromStdString(file)});
    }
    return spec;
}

PythonEngine::Spec withOtherModel(PythonEngine::Spec spec, const Model& other, const RunSettings& settings,
                                  const JobOptions& options) {
    const PythonEngine::Spec own =
        other.hasGraph() ? graphSpec(other, settings, options) : liveSpec(other, settings, options);
    json plan{{"precision", dtypeName(other.savedPrecision())}, {"saved_on_host", other.savedOnHost}};
    if (const Quantization kind = torchQuantization(other); kind != Quantization::None)
        plan["quantize"] = nameOf(kind);
    for (const InputSpec& input : other.hasGraph() ? other.signature.inputs : Inputs())
        plan["inputs"].push_back(input.name);
    spec.modules += own.modules;
    spec.uploads += own.uploads;
    spec.request = [plan, first = spec.request, second = own.request](const PathMapping& find,
                                                                      const std::string& cache) {
        json request = parseJson(first(find, cache));
        request["other"] = parseJson(second(find, cache));
        request["other"]["plan"] = plan;
        return jsonText(request) + '\n';
    };
    return spec;
}

} // namespace layerscope
