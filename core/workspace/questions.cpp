#include "core/workspace/questions.h"

#include "core/workspace/library/same_run.h"
#include "core/workspace/preferences/card_table.h"
#include "core/workspace/settings/remembered.h"
#include "core/workspace/settings/setting_table.h"

namespace layerscope {
namespace {

/// A forecast with the table of all cards has all the figures of one without.
RunSettings withoutCards(RunSettings settings) {
    if (auto* forecast = std::get_if<ForecastTask>(&settings.task))
        forecast->cards.clear();
    return settings;
}

std::string howBuilt(const Run& run) {
    return run.model->build.value_or(BuildRecord()).how;
}

/// The last run of the current model, as its file is now, that has ended well with these settings; null for none.
const Entry* finishedWith(const RunLibrary& library, const RunSettings& settings) {
    const Run& current = *library.current()->run;
    const auto found = std::find_if(library.entries().rbegin(), library.entries().rend(), [&](const Entry& it) {
        const Run& run = *it.run;
        return it.isRun() && run.file == current.file && run.model && areOfSameFile(run, current) &&
               run.model->part == current.model->part && howBuilt(run) == howBuilt(current) &&
               withoutCards(it.settings) == settings && (!run.history || run.history->ending.empty());
    });
    return found == library.entries().rend() ? nullptr : &*found;
}

} // namespace

bool tellsOfMemory(const Run& run) {
    switch (run.kind()) {
    case RunKind::Forecast:
        return run.settings.training() || run.scriptForecast();
    case RunKind::Trace:
        return run.history.has_value();
    default:
        return std::set{RunKind::Training, RunKind::Log, RunKind::Snapshot, RunKind::Script}.contains(run.kind());
    }
}

ForecastTask scriptTaskFor(const Card& card) {
    RunSettings settings{ForecastTask{.card = card, .cards = cardTable()}};
    settingNamed("context").setIn(settings, remembered("context").toStdString());
    return std::get<ForecastTask>(settings.task);
}

void askForMemory(Workspace& workspace, const ChosenSettings& chosen, bool prefersCard) {
    RunSettings settings = chosen(ForTraining);
    const Device* gpu = workspace.devices().accelerator();
    if (prefersCard || (settings.onOwnCpu() && !gpu)) {
        settings = chosen(ForTrainingForecast);
    } else if (settings.onOwnCpu()) {
        settings.device = gpu->id;
        settings.host = gpu->host;
        settings.threads.reset();
        settings.engine = gpu->host.empty() ? settings.engine : Engine::Auto;
    }
    if (const Entry* known = finishedWith(workspace.library(), settings))
        workspace.library().follow(known->id);
    else
        workspace.run(settings, Workspace::When::Next);
}

void askForCards(Workspace& workspace, const ChosenSettings& chosen, Activity forecast) {
    RunSettings settings = chosen(forecast);
    if (const Entry* known = finishedWith(workspace.library(), settings))
        workspace.library().follow(known->id);
    const Entry& entry = *workspace.library().current();
    if (entry.run->forecast && !entry.run->forecast->cards.empty() && withoutCards(entry.settings) == settings)
        return;
    std::get<ForecastTask>(settings.task).cards = cardTable();
    if (servesForecast(*entry.run, settings))
        workspace.chooseCard(settings, Workspace::When::Next);
    else
        workspace.run(settings, Workspace::When::Next);
}

void askForComparison(Workspace& workspace, const ChosenSettings& chosen, bool prefersCard) {
    const Entry& entry = *workspace.library().current();
    const Order base{entry.run, chosen(prefersCard ? ForInferenceForecast : ForTiming), entry.id};
    Orders orders = planDevices(base, workspace.devices());
    // Two measurements take turns, so that a change in the machine's load hits both. A forecast needs no new one.
    const Entry* timed =
        orders.at(1).settings.onShapesAlone() ? finishedWith(workspace.library(), orders[0].settings) : nullptr;
    const EntryId known = timed && timed->run->latency() ? timed->id : EntryId();
    if (known)
        orders.erase(orders.begin());
    workspace.runAndCompare(orders, Workspace::When::Next);
    if (known && workspace.library().compared().empty())
        workspace.library().compareOnly({known});
}

} // namespace layerscope
