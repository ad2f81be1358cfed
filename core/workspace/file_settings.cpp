#include "core/workspace/file_settings.h"

#include "core/base/text.h"
#include "core/jobs/python/base_model.h"
#include "core/report/kinds/kind.h"
#include "core/workspace/queue/order.h"
#include "core/workspace/settings/setting_table.h"

#include <set>

namespace layerscope {
namespace {

using Subject = Setting::Subject;

/// The names of the settings about it, with spaces between them.
std::string namesAbout(Subject subject) {
    std::vector<std::string> names;
    for (const Setting& setting : settingTable()) {
        if (setting.subject == subject)
            names.emplace_back(setting.name);
    }
    return join(names, " ");
}

bool isSavedForecast(const Run& run, const SettingValues& values) {
    return values.settings.as<ForecastTask>() && servesForecast(run, run.settings);
}

void checkPrices(const GivenSettings& given, const RunSettings& settings) {
    if (const auto* forecast = settings.as<ForecastTask>(); forecast && forecast->cards.empty())
        refuseAnyOf(given, namesAbout(Subject::Price), "Costs are in the table of all cards. Add --gpu all.");
}

void checkForModel(const SettingValues& values, const Model& model) {
    const GivenSettings& given = values.given;
    const std::string name = fileName(model.file);
    const auto* verify = values.settings.as<VerifyTask>();
    if (model.hasGraph() && (!verify || verify->other.empty()))
        refuseAnyOf(given, "model architecture", name + " has a graph of its own, so nothing is built.");
    if (model.isOnlyNamed() && (!verify || verify->other.empty()))
        refuseAnyOf(given, "model architecture", name + " says itself what to build.");
    if (model.kind == FileKind::Lent)
        refuseAnyOf(given, "input engine " + namesAbout(Subject::Host),
                    "A live module runs in its own Python, on the inputs that it is given.");
    if (!model.adapter)
        refuseAnyOf(given, "base", "It is for a LoRA adapter, and " + name + " is none.");
    checkPrices(given, values.settings);
    if (values.settings.as<ForecastTask>() && !forecastsTime(values.settings))
        refuseAnyOf(given, "sweep",
                    "It forecasts times, which need one card whose speed is known. Name it with --gpu.");
    if (const auto* profile = values.settings.as<ProfileTask>(); profile && hasOnlyDryRuns(model, values.job.build))
        refuseAnyOf(given, profile->repeat == 0 ? "sweep" : "sweep repeat warmup timeline",
                    "The quantized weights of " + name + " need their own kernels, so it has only a dry run.");
}

/// Whether a run of a model was made with the very value that was given.
bool isAsSaved(const Setting& setting, const SettingValues& values, const Run& run) {
    const bool isStored = setting.subject == Subject::Run || setting.subject == Subject::Host;
    return isStored && setting.isTakenBy(run.settings) && setting.type.get({run.settings}) == setting.type.get(values);
}

void checkForShownRun(const SettingValues& values, const std::string& name, const Opened& opened,
                      bool runsAnotherModel) {
    const Run& run = *opened.run;
    const bool isOfModel = kindOf(run)->isRunOfModel();
    const auto anotherCard = withAnotherCard(run, values);
    std::set allowed{Subject::Log};
    if (anotherCard || runsAnotherModel) // another card may need further batch sizes to be traced
        allowed.insert({Subject::Worker, Subject::Build});
    std::string because = name + (opened.role == FileRole::SavedRun ? " is a saved run" : " is no model") +
                          ", so it is shown as it is and nothing is run.";
    if (isSavedForecast(run, values)) {
        because = name + " is a saved forecast, and only its card and context can change. Forecast the model again.";
        allowed.insert({Subject::Card, Subject::Price});
        checkPrices(values.given, anotherCard.value_or(run.settings));
    } else if (isOfModel || run.kind() == RunKind::Index) {
        because += " Name its model, " + fileName(run.file) + ", to run that.";
    }
    for (const Setting& setting : settingTable()) {
        if (values.given.contains(setting.name) && !allowed.contains(setting.subject) &&
            !(isOfModel && isAsSaved(setting, values, run)))
            refuseAnyOf(values.given, setting.name, because);
    }
}

} // namespace

bool forecastsTime(const RunSettings& settings) {
    const auto* forecast = settings.as<ForecastTask>();
    return forecast && forecast->card.value_or(Card()).hasSpeed();
}

std::optional<RunSettings> withAnotherCard(const Run& saved, const SettingValues& values) {
    const std::string names = namesAbout(Subject::Card);
    if (!isAnyGiven(values.given, names) || !isSavedForecast(saved, values))
        return std::nullopt;
    RunSettings changed = saved.settings;
    for (const auto& [name, text] : values.given) {
        if (isOneOf(name, names))
            settingNamed(name).setIn(changed, text);
    }
    return changed;
}

ForecastTask askedOfScript(const SettingValues& values) {
    for (const Setting& setting : settingTable()) {
        if (setting.subject != Subject::Card && setting.subject != Subject::Price &&
            !isOneOf(setting.name, "epochs inference timeout"))
            refuseAnyOf(values.given, setting.name,
                        "The script decides that itself. Change it in the script or in its arguments.");
    }
    checkPrices(values.given, values.settings);
    ForecastTask asked = std::get<ForecastTask>(values.settings.task);
    if (!values.given.contains("epochs"))
        asked.training.reset();
    return asked;
}

void refuseUnusedSettings(const SettingValues& values, const std::string& file, const Opened& opened,
                          bool runsAnotherModel) {
    if (opened.role != FileRole::Log)
        refuseAnyOf(values.given, namesAbout(Subject::Log), "It is for a log, and " + fileName(file) + " is none.");
    if (opened.role == FileRole::Model)
        checkForModel(values, *opened.run->model);
    else if (opened.run->script && values.settings.as<ForecastTask>())
        askedOfScript(values);
    else
        checkForShownRun(values, fileName(file), opened, runsAnotherModel);
}

} // namespace layerscope
