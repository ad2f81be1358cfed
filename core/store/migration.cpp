#include "core/store/migration.h"

#include "core/base/notice.h"

#include <nlohmann/json.hpp>

namespace layerscope {
namespace {

using nlohmann::json;

/// Version 1 told a task by three flags: `forecast`, `training` and `dry`, in that order of precedence.
json taskFromFlags(const json& settings) {
    const json training = settings.value("training", json());
    if (settings.contains("forecast")) {
        json forecast = settings["forecast"];
        forecast["training"] = training;
        return {{"forecast", forecast}};
    }
    if (!training.is_null())
        return {{"train", {{"training", training}}}};
    return {{settings.value("dry", false) ? "count" : "profile", settings}}; // which has its warmup, repeat and sweep
}

/// Version 1 had only their texts. The one that says how a model was built is shown more quietly, so it gets its code.
json noticesFromSentences(const json& sentences, const json& model) {
    const std::string howBuilt = model.value("build", json::object()).value("how", "");
    json notices = json::array();
    for (const json& sentence : sentences) {
        const bool saysHowBuilt = !howBuilt.empty() && sentence.get<std::string>().starts_with(howBuilt);
        notices.push_back(
            {{"code", nameOf(saysHowBuilt ? NoticeCode::HowBuilt : NoticeCode::Other)}, {"text", sentence}});
    }
    return notices;
}

void fromVersion1(json& run) {
    json& model = run.at("model");
    run["file"] = model.value("file", "");
    run["notices"] = noticesFromSentences(run.value("warnings", json::array()), model);
    model["notes"] = noticesFromSentences(model.value("notes", json::array()), model);
    run["settings"]["task"] = taskFromFlags(run.value("settings", json::object()));
    // A log had a model of one empty layer, and a forecast a history that repeated its two peaks.
    if (model.value("kind", "") == "training log") {
        run.erase("model");
        run.erase("layers");
    }
    if (run.contains("forecast"))
        run.erase("history");
}

} // namespace

void migrateRun(json& run, std::int64_t version) {
    if (version < 2)
        fromVersion1(run);
}

} // namespace layerscope
