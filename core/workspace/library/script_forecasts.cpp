#include "core/workspace/library/script_forecasts.h"

#include "core/analysis/forecast/script_basis.h"
#include "core/analysis/run_assembler.h"
#include "core/base/error.h"
#include "core/base/json_form.h"
#include "core/platform/marked_processes.h"
#include "core/store/packed_recording.h"

#include <filesystem>

namespace layerscope {

std::optional<Script> scriptOf(const Run& run) {
    const ScriptForecast* forecast = run.scriptForecast();
    const Script script = forecast     ? Script{.command = forecast->loop.command, .folder = forecast->loop.folder}
                          : run.script ? Script{.command = run.script->command, .folder = run.script->folder}
                                       : Script();
    return script.command.empty() ? std::nullopt : std::optional(script);
}

bool forecastsAsScript(const Run& run) {
    return (run.script || run.scriptForecast()) && !run.recording.empty();
}

std::shared_ptr<const Run> forecastOfScript(const Run& run, const ForecastTask& asked, const RunLabel& label) {
    Recording basis = unpackRecording(run.recording);
    PackedRecording packed = run.recording;
    auto model = run.model;
    if (run.script) {
        if (basis.script) { // the recording of a simulation does not stay, so the forecast is of the script's file
            auto ofScript = std::make_shared<Model>(model ? *model : Model());
            ofScript->file = std::filesystem::path(run.script->folder) / run.script->title();
            model = std::move(ofScript);
        }
        basis = scriptBasis(run, basis);
        packed.clear();
        for (const Message& part : {Message(*basis.operatorLog), Message(*basis.simulations.at(0)),
                                    Message(basis.limits.value_or(PlanLimits())), Message(*basis.script)})
            packed.push_back(packMessage(encode(part)));
        basis = unpackRecording(packed); // which checks it
    }
    if (!basis.script || !basis.operatorLog || basis.simulations.empty())
        throw Error("Its recording holds no simulation. Make the run again.");
    Run forecast = RunAssembler(model, scriptForecastSettings(basis, asked), basis).run().value();
    forecast.label = label;
    forecast.recording = std::move(packed);
    return std::make_shared<const Run>(std::move(forecast));
}

void checkIsSimulated(const std::string& recording) {
    // simulator/request.py maps the recording, as a sign that it is there.
    if (!anyMapsWithout("LAYERSCOPE_RECORDING=" + recording, "libtorch_python", fileName(recording)))
        return;
    endSimulation(recording);
    throw Error("The command has started a Python without the simulated GPU, so it was ended before it could train for "
                "real. It may set PYTHONPATH without keeping its old value, or start Python with -E, -I or -S. Write "
                "PYTHONPATH=folder:$PYTHONPATH, or forecast the Python command itself.");
}

void endSimulation(const std::string& recording) {
    killProcessesWith("LAYERSCOPE_RECORDING=" + recording);
}

QString simulationRequest(const ForecastTask& asked, bool onlyInference, int timeout) {
    nlohmann::json request{{"inference", onlyInference}, {"timeout", timeout}};
    if (const auto& card = asked.card) {
        request.update({{"card", card->name.empty() ? "GPU" : card->name}, {"card_bytes", card->bytes}});
        if (card->computeCapability > 0)
            request["compute_capability"] = card->computeCapability;
    }
    return QString::fromStdString(jsonText(request));
}

} // namespace layerscope
