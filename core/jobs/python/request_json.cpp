#include "core/jobs/python/request_json.h"

#include "core/base/error.h"
#include "core/base/json_form.h"
#include "core/formats/io/helper_notes.h"
#include "core/jobs/python/engine_plan.h"
#include "core/jobs/python/graph_json.h"
#include "core/protocol/value_fields.h"

namespace layerscope {
namespace {

using nlohmann::json;

/// The weights' places lack their file.
json exportJson(const ExportedProgram& program, bool shapesOnly) {
    json weights = json::array();
    for (const ExportWeight& weight : program.weights) {
        if (weight.tensor.storage.empty() && !shapesOnly) {
            if (weight.tensor.device != "meta")
                throw Error("Its weight '" + weight.name +
                            "' is a tensor subclass, and loading one would run the file's code. Open its checkpoint "
                            "with its code instead.");
            throw Error("It holds no values for its weights, as when a model is built on the meta device. Export it "
                        "with real ones, or send a host its shapes only.",
                        Remedy::DryRun);
        }
        json place = placeJson(weight.tensor, "");
        place["name"] = weight.name;
        if (shapesOnly)
            place["storage"] = "";
        weights.push_back({{"input", weight.input},
                           {"identity", weight.identity},
                           {"place", place},
                           {"is_parameter", weight.role == ExportWeight::Role::Parameter}});
    }
    json inputs = json::array();
    for (std::size_t i = 0; i < program.userInputs.size(); ++i)
        inputs.push_back(json::array({program.signature.inputs[i].name, program.userInputs[i]}));
    return {{"graph", graphJson(program.graph)},
            {"weights", weights},
            {"user_inputs", inputs},
            {"user_outputs", program.userOutputs}};
}

} // namespace

json requestJson(const RunSettings& settings) {
    return {{"libraries", json::array()},
            {"host", settings.host},
            {"settings", toJson(settings)},
            {"plain", false},
            {"shapes_only", false},
            {"export", nullptr},
            {"build", nullptr}};
}

json graphFields(const Model& model, bool shapesOnly) {
    const Archive archive = Archive::open(model.file);
    json fields{{"shapes_only", shapesOnly}, {"paths", HelperNotes(archive).paths()}};
    if (model.kind == FileKind::ExportedProgram)
        fields["export"] = exportJson(readExportedProgram(archive), shapesOnly);
    return fields;
}

void setGraphFile(json& request, const std::string& file) {
    request["file"] = file;
    if (!request["export"].is_null()) {
        for (json& weight : request["export"]["weights"])
            weight["place"]["file"] = file;
    }
}

} // namespace layerscope
