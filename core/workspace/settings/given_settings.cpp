#include "core/workspace/settings/given_settings.h"

#include "core/base/text.h"
#include "core/jobs/hosts/host_path.h"
#include "core/jobs/hosts/ssh_command.h"
#include "core/workspace/preferences/host_list.h"
#include "core/workspace/settings/setting_table.h"

#include <algorithm>
#include <utility>

namespace layerscope {
namespace {

void applyGiven(const Setting& setting, const std::string& text, Activity activity, SettingValues& values) {
    const std::string needs(setting.details.needs);
    const std::string excludes(setting.details.excludes);
    if (const Activities takers = setting.activitiesWith(text); !(takers & activity))
        refuseAnyOf(values.given, setting.name,
                    (takers == setting.activities ? "It" : "'" + text + "'") + " is for " + activitiesText(takers) +
                        ", not for " + activitiesText(activity) + ".");
    if (!needs.empty() && !values.given.contains(needs))
        throw UsageError(setting.flag() + " requires --" + needs + ".");
    if (values.given.contains(excludes))
        throw UsageError(setting.flag() + " excludes --" + excludes + ". Give only one of them.");
    try {
        setting.type.set(values, text);
    } catch (const Error& error) {
        throw UsageError(error.withPrefix(setting.flag() + ": ").notice());
    }
}

/// Fills in what follows from a host, and what the window has been told of it.
void settleHost(SettingValues& values) try {
    RunSettings& settings = values.settings;
    checkHostName(settings.host);
    if (settings.engine == Engine::LibTorch)
        throw Error("A host has only the Python engine. Leave out --engine or --host.");
    settings.engine = Engine::Python;
    HostOptions& host = values.job.host;
    const HostOptions stored = hostNamed(settings.host).options;
    const std::string named = std::exchange(values.job.build.python, {});
    host = {named.empty() ? stored.python : named, host.srun ? host.srun : stored.srun,
            host.shapesOnly || stored.shapesOnly};
} catch (const Error& error) {
    throw UsageError(error.notice());
}

void checkRules(const SettingValues& values, Activity activity) {
    const RunSettings& settings = values.settings;
    const auto refuseIf = [&](bool condition, std::string_view names, const char* because) {
        if (condition)
            refuseAnyOf(values.given, names, because);
    };
    const auto* profile = settings.as<ProfileTask>();
    refuseIf(settings.host.empty(), "srun shapes-only folder", "It is for a run on a host. Name it with --host.");
    refuseIf(settings.host.empty() && activity == ForRecording, "python",
             "It is for a script on a host. Here, name the Python in the command itself.");
    refuseIf(activity == ForDevices && settings.engine == Engine::LibTorch, "python",
             "The LibTorch engine needs no Python.");
    refuseIf(activity == ForDryRun && settings.device != "cpu", "device",
             "A dry run counts on shapes alone, and uses no device.");
    refuseIf(profile && profile->repeat == 0 && profile->sweep.empty() && profile->warmup > 0, "warmup",
             "With --repeat 0 nothing is timed.");
    refuseIf(activity == ForVerifying && (settings.device != "cpu" || isAnyGiven(values.given, "dtype autocast")),
             "quantize", "Dynamic int8 runs only on a CPU, and from float32.");
    refuseIf(!settings.training() && values.given.contains("dtype"), "amp",
             "Without training it sets the precision of the weights, as --dtype does. Use --autocast to keep them.");
}

} // namespace

SettingValues valuesFor(Activity activity, const GivenSettings& given, const std::string& file) {
    SettingValues values{.settings = {taskFor(activity)}, .given = given};
    for (const Setting& setting : settingTable()) {
        for (const auto& [name, text] : given) {
            if (name == setting.name)
                applyGiven(setting, text, activity, values);
        }
        if (activity & forRuns) // the setting may have switched the task
            activity = activityOf(values.settings);
    }
    RunSettings& settings = values.settings;
    if (const auto path = parseHostPath(QString::fromStdString(file));
        path && (activity & (forDeviceRuns | ForVerifying | ForTuning)) && settings.host.empty() &&
        settings.engine != Engine::LibTorch)
        settings.host = path->host;
    if (!settings.host.empty())
        settleHost(values);
    checkRules(values, activity);
    return values;
}

bool isAnyGiven(const GivenSettings& given, std::string_view names) {
    return std::ranges::any_of(given, [&](const auto& it) { return isOneOf(it.first, names); });
}

void refuseAnyOf(const GivenSettings& given, std::string_view names, const std::string& because) {
    const auto found = std::ranges::find_if(given, [&](const auto& it) { return isOneOf(it.first, names); });
    if (found != given.end())
        throw UsageError("--" + found->first + " cannot be used here. " + because);
}

} // namespace layerscope
