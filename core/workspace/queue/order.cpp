#include "core/workspace/queue/order.h"

#include "core/analysis/run_assembler.h"
#include "core/base/text.h"
#include "core/formats/blueprint.h"
#include "core/store/packed_recording.h"
#include "core/workspace/library/script_forecasts.h"
#include "core/workspace/opening/open_anything.h"

#include <filesystem>

namespace layerscope {
namespace {

bool hasInputFiles(const RunSettings& settings) {
    return std::any_of(settings.inputs.begin(), settings.inputs.end(),
                       [](const auto& it) { return it.kind == InputKind::File || it.kind == InputKind::Text; });
}

/// Also says whether the forecast lacks a simulation.
std::pair<std::shared_ptr<const Run>, bool> replay(const Order& order, const RunLabel& label) {
    try {
        RunAssembler assembler(order.of->model, order.settings, unpackRecording(order.of->recording));
        auto run = assembler.run();
        if (!run)
            throw Error("Its recording holds no simulation. Make the run again.");
        run->label = label;
        run->recording = order.of->recording;
        return {std::make_shared<const Run>(std::move(*run)), assembler.wanted().has_value()};
    } catch (const Error& error) {
        throw error.withPrefix("Cannot forecast " + order.of->name() + " for another card: ");
    }
}

std::shared_ptr<const Model> otherModel(const std::string& path) {
    const std::shared_ptr<const Run> run = openAnything(path, {FileRole::Model}).run;
    if (!run->model || run->origin)
        throw Error(fileName(path) + " is no model, so it has no values to check.");
    return run->model;
}

} // namespace

bool servesForecast(const Run& run, const RunSettings& settings) {
    const auto isAttention = [](const Row& row) { return contains(row.type, "scaled_dot_product"); };
    const bool attendsOtherwise = run.settings.cardLacksBFloat16() != settings.cardLacksBFloat16() &&
                                  run.usesBFloat16() &&
                                  std::any_of(run.operators.begin(), run.operators.end(), isAttention);
    return run.forecast && !run.recording.empty() && differOnlyInCard(run.settings, settings) && !attendsOtherwise;
}

Preparation prepare(const Order& order, const RunLabel& label) {
    if (const auto* asked = order.settings.as<ForecastTask>();
        asked && (order.of->script || order.of->scriptForecast())) {
        if (order.of->forecast && !servesForecast(*order.of, order.settings))
            throw Error("Only one of the two cards has bfloat16, so attention takes other memory on each. Forecast the "
                        "script again, for this card.");
        return {.replayed = forecastOfScript(*order.of, *asked, label)};
    }
    const Model& model = *order.of->model;
    std::error_code ignored;
    const bool isNamed = model.kind == FileKind::Blueprint && isModelName(model.file);
    const bool present = isNamed || (model.kind != FileKind::Lent && std::filesystem::exists(model.file, ignored));
    // A run that was saved without its sources cannot tell.
    const bool unchanged = present && !model.sources.empty() && !model.changedSource();

    // A new forecast is of the files as they are now, so it takes the recording only if that is of them too.
    const bool recordingIsCurrent =
        !present || (unchanged && !hasInputFiles(order.settings) && order.of->settings != order.settings);
    Preparation ready{order.of};
    if (const auto* verify = order.settings.as<VerifyTask>(); verify && !verify->other.empty())
        ready.other = otherModel(verify->other);
    if (servesForecast(*order.of, order.settings) &&
        (order.reason == Order::Reason::AnotherCard || recordingIsCurrent)) {
        const auto [replayed, incomplete] = replay(order, label);
        ready.replayed = replayed;
        if (!incomplete || !unchanged)
            return {.replayed = replayed};
    }
    if ((unchanged || model.kind == FileKind::Lent) && !model.fromSavedRun)
        return ready;
    if (model.kind == FileKind::Lent)
        throw Error("This run is of a live module, which only its own Python has. Call layerscope.profile or "
                    "layerscope.forecast there, and then show().");
    if (model.fromSavedRun && isModelName(model.file) && !blueprintOf(model.file).code.empty()) {
        if (ready.replayed)
            return {.replayed = ready.replayed};
        throw Error("This run is of the code " + model.file +
                    ", and a saved run starts no code. Open that by name to run it.");
    }
    if (!present) {
        throw Error(
            {NoticeCode::SourceChanged,
             model.fromSavedRun
                 ? "This run's model, " + model.file + ", is not on this machine. Open a copy of it to run it here."
                 : "Cannot run " + fileName(model.file) + ": " + model.file + " has gone since it was opened."});
    }
    ready.current =
        openAnything(model.file, {FileRole::Model, model.part.empty() ? std::nullopt : std::optional(model.part)}).run;
    if (!ready.current->model || ready.current->origin)
        throw Error({NoticeCode::SourceChanged, model.file + " is no longer a model."});
    ready.reread = !unchanged && !model.sources.empty();
    return ready;
}

} // namespace layerscope
