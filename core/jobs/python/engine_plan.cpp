#include "core/jobs/python/engine_plan.h"

#include "core/base/error.h"
#include "core/base/json_form.h"
#include "core/formats/input_plan.h"
#include "core/model/layers/input_binding.h"
#include "core/model/layers/training_plan.h"

namespace layerscope {
namespace {

using nlohmann::json;

struct Planner {
    const Model& model;
    const RunSettings& settings;
    bool shapesOnly;
    const PathMapping& find;

    InputPlan planFor(const Inputs& given, std::optional<std::int64_t> batch) const {
        InputPlan plan = planInputs(model, given, batch);
        for (PlannedInput& input : plan.inputs) {
            if (input.isExample && shapesOnly)
                input.saved.reset();
        }
        if (settings.microbatch && *settings.microbatch < batchSizeOf(plan.specs()))
            checkMicrobatches(model, plan.specs(), *settings.microbatch);
        return plan;
    }

    json savedJson(const std::optional<SavedTensor>& saved) const {
        return saved ? placeJson(saved->tensor, find(saved->file)) : json();
    }

    /// Each size with why it cannot be run, or "".
    json sweepJson(const Inputs& given) const {
        json sizes = json::array();
        for (const int batch : settings.as<ProfileTask>() ? settings.as<ProfileTask>()->sweep : std::vector<int>()) {
            try {
                planFor(given, batch);
                sizes.push_back({batch, ""});
            } catch (const Error& error) {
                sizes.push_back({batch, error.what()});
            }
        }
        return sizes;
    }

    json attemptJson(const Inputs& given) const {
        const InputPlan plan = planFor(given, settings.batch);
        const std::int64_t batch = batchSizeOf(plan.specs());
        json inputs = json::array();
        for (const auto& [spec, saved, isExample] : plan.inputs) {
            inputs.push_back({{"name", spec.name},
                              {"kind", nameOf(spec.kind)},
                              {"shape", spec.shape},
                              {"dtype", dtypeName(spec.dtype.value_or(DType::Float32))},
                              {"value", spec.value},
                              {"text", inputText(spec)},
                              {"batched", isBatched(spec, batch)},
                              {"saved", savedJson(saved)},
                              {"is_example", isExample}});
        }
        return {{"inputs", inputs},
                {"target", savedJson(plan.target)},
                {"data", plan.description},
                {"batch", batch},
                {"smallest_batch", smallestBatch(model, plan)},
                {"sweep", sweepJson(given)}};
    }
};

} // namespace

json placeJson(const StoredTensor& tensor, const std::string& file) {
    json parts = json::array();
    for (const StoredTensor& part : tensor.parts)
        parts.push_back(placeJson(part, file));
    return {{"file", file},
            {"form", tensor.form},
            {"parts", parts},
            {"storage", tensor.storage},
            {"dtype", dtypeName(tensor.spec.dtype)},
            {"shape", tensor.spec.shape},
            {"strides", tensor.strides},
            {"offset", tensor.offset}};
}

std::string enginePlan(const Model& model, const RunSettings& settings, bool shapesOnly, bool takesTurns,
                       const PathMapping& find) {
    const Planner planner{model, settings, shapesOnly, find};
    const std::vector<Inputs> choices = inputsToTry(model, settings);
    json attempts = json::array();
    for (const Inputs& given : choices)
        attempts.push_back(planner.attemptJson(given));
    for (json& attempt : attempts)
        attempt["takes_turns"] = takesTurns;
    const auto training = settings.training();
    return jsonText({{"attempts", attempts},
                     {"may_index_badly",
                      shouldSettleOnCpu(model, settings.inputs, planner.planFor(choices[0], settings.batch))},
                     {"input_source", nameOf(settings.inputs.empty() ? model.signature.source : InputSource::User)},
                     {"precision", dtypeName(model.savedPrecision())},
                     {"saved_on_host", model.savedOnHost},
                     {"captured_in_training", model.capturedInTraining},
                     {"frozen", training ? frozenWeights(model, training->frozen) : std::set<std::string>()},
                     {"widens_scores", widensScores(model)},
                     {"vocabularies", vocabulariesOf(model)}}) +
           '\n';
}

} // namespace layerscope
