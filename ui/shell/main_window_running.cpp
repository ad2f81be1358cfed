// How the main window starts runs: by the Run button, by a change in the toolbar, and by a page that has a question.
#include "core/base/error.h"
#include "core/workspace/preferences/card_table.h"
#include "core/workspace/preferences/preferences.h"
#include "core/workspace/questions.h"
#include "ui/dialogs/card_search_dialog.h"
#include "ui/dialogs/script_dialog.h"
#include "ui/pages/compare/compare_page.h"
#include "ui/pages/gpus/gpus_page.h"
#include "ui/pages/layers/layers_page.h"
#include "ui/pages/memory/memory_page.h"
#include "ui/shell/main_window.h"
#include "ui/shell/run_toolbar.h"
#include "ui/widgets/device_box.h"

#include <QAction>

namespace layerscope {

void MainWindow::withSettings(const std::function<void(const ChosenSettings&)>& action) {
    const Entry* entry = m_library.current();
    if (!entry || !entry->run->runnable())
        return;
    const EntryId id = entry->id;
    try {
        action(std::bind_front(&RunToolbar::settingsFor, m_toolbar));
    } catch (const Error& error) {
        m_workspace.notices().clear(id);
        m_workspace.notices().reportErrorOf(error.notice(), id);
    }
}

void MainWindow::run(Activity activity) {
    if (const Entry* entry = m_library.current(); entry && scriptOf(*entry->run)) { // the user sees the command first
        auto* dialog = new ScriptDialog(m_workspace.scripts(), *entry->run, m_toolbar->device().card(), this);
        connect(dialog, &QDialog::accepted, this, [this, id = entry->id] { m_recordedAgain = id; });
        return dialog->open();
    }
    withSettings([&](const ChosenSettings& chosen) {
        RunSettings settings = chosen(activity);
        if (auto* forecast = std::get_if<ForecastTask>(&settings.task); forecast && page() == m_gpusPage)
            forecast->cards = cardTable();
        start(settings);
    });
}

void MainWindow::compareWithEarlierRecording() {
    const Entry* before = m_library.find(m_recordedAgain);
    const Entry* now = m_library.current();
    if (!before || !now || before == now || !before->run->script || now->run->label.date <= before->run->label.date)
        return;
    const auto& script = now->run->script;
    if (!script || script->state != ScriptState::Ended)
        return;
    const std::vector ids{std::exchange(m_recordedAgain, {}), now->id};
    // A run that has failed, or that was only to show where a NaN is born, has its answer on its own page.
    if (script->shown() && script->exitStatus.value_or(0) == 0 && !script->watchesValues) {
        m_library.compareOnly(ids);
        goTo(m_comparePage);
    }
}

/// A card is only a forecast, and has nothing to try changes on.
void MainWindow::makeItFaster() {
    withSettings([this](const ChosenSettings& chosen) {
        const RunSettings timed = chosen(ForTiming);
        RunSettings settings{TuneTask(), timed.inputs, timed.device};
        settings.threads = timed.threads;
        settings.batch = timed.batch;
        settings.tokens = timed.tokens;
        settings.host = timed.host;
        m_toolbar->noteAsked();
        m_workspace.run(settings);
        goTo(m_comparePage);
    });
}

void MainWindow::start(const RunSettings& settings) {
    const Run& current = *m_library.current()->run;
    Page* wanted = page();
    if (settings.serving() || (settings.as<ForecastTask>() && page() == m_gpusPage))
        wanted = m_gpusPage;
    else if (settings.training())
        wanted = page() == m_layersPage && current.settings.training() ? page() : m_memoryPage;
    else if (page() == m_memoryPage || page() == m_gpusPage || page() == m_comparePage)
        wanted = m_layersPage;
    if (wanted != page())
        m_gpusPage->showOwnCard();
    m_toolbar->noteAsked();
    m_workspace.run(settings);
    goTo(wanted);
}

Activity MainWindow::activityAsBefore() const {
    const Entry* entry = m_library.current();
    // Another device or number of threads can only show in the time.
    const RunSettings chosen = m_toolbar->choices();
    const bool staysDry = m_toolbar->activity() == ForTiming && entry && entry->settings.as<CountTask>() &&
                          chosen.device == entry->settings.device && chosen.host == entry->settings.host &&
                          chosen.threads == entry->settings.threads;
    return staysDry ? ForDryRun : m_toolbar->activity();
}

bool MainWindow::mayRunUnasked() const {
    const Entry* entry = m_library.current();
    return entry && entry->run->runnable() && preferences::runAutomatically.get();
}

void MainWindow::followSetting() {
    if (mayRunUnasked() && !m_workspace.training() && page() == m_layersPage &&
        m_toolbar->task() == RunToolbar::Task::Inference)
        run(activityAsBefore());
}

/// A forecast takes a moment, so it follows the toolbar on every page. Real training waits for Run.
void MainWindow::followChoice() {
    if (const Entry* entry = m_library.current();
        entry && forecastsAsScript(*entry->run) && m_toolbar->device().card()) {
        m_gpusPage->showOwnCard();
        return forecastScript();
    }
    if (!mayRunUnasked() || m_workspace.training())
        return;
    if (page() == m_comparePage && m_library.current()->run->tuning)
        return;
    if (page() == m_comparePage)
        return m_toolbar->device().card() || !m_toolbar->choices().onOwnCpu() ? compareDevices() : void();
    if (!m_toolbar->device().card())
        return followSetting();
    withSettings([this](const ChosenSettings& chosen) {
        const Entry& entry = *m_library.current();
        RunSettings settings = chosen(m_toolbar->activity());
        if (!entry.run->forecast || !differOnlyInCard(entry.settings, settings))
            return run(m_toolbar->activity());
        std::get<ForecastTask>(settings.task).cards = entry.settings.as<ForecastTask>()->cards;
        m_gpusPage->showOwnCard();
        m_toolbar->noteAsked();
        m_workspace.chooseCard(settings);
    });
}

void MainWindow::chooseCard(const Card& card) {
    const bool isShown = m_toolbar->device().card() == card;
    noteChosenCard(card);
    m_toolbar->chooseCard(card);
    m_gpusPage->showOwnCard();
    if (isShown && m_library.current() && m_library.current()->run->card() == card)
        showPage();
    else
        followChoice();
}

void MainWindow::forecastScript() {
    m_toolbar->noteAsked();
    m_workspace.forecastScript(scriptTaskFor(m_toolbar->device().card().value_or(usualCard())));
}

void MainWindow::searchForCard() {
    auto* dialog = new CardSearchDialog(this);
    connect(dialog, &CardSearchDialog::chosen, this, &MainWindow::chooseCard);
    connect(dialog, &CardSearchDialog::cardsEdited, &m_workspace, &Workspace::updateDevices);
    dialog->open();
}

void MainWindow::askOncePageIsChosen() {
    const Entry* entry = m_library.current();
    if (entry && page() == m_gpusPage && forecastsAsScript(*entry->run))
        return m_askForCards->trigger();
    if (!entry || (page() == m_comparePage && m_library.findComparison()) || !mayRunUnasked())
        return;
    if (page() == m_memoryPage && !tellsOfMemory(*entry->run))
        m_askForMemory->trigger();
    else if (page() == m_gpusPage)
        m_askForCards->trigger();
    else if (page() == m_comparePage && !m_workspace.comparing() && !entry->run->values && !entry->run->tuning &&
             !m_workspace.tuning())
        compareDevices();
}

void MainWindow::ask(Page* asking, const std::function<void(const ChosenSettings&)>& question) {
    if (m_workspace.devices().devices.empty() && asking != m_gpusPage) { // whether there is a GPU is not known yet
        m_waitingQuestion = [=, this, file = m_library.current()->run->file] {
            if (page() == asking && m_library.current() && m_library.current()->run->file == file)
                ask(asking, question);
        };
    } else {
        m_toolbar->noteAsked();
        withSettings(question);
    }
    goTo(asking);
}

void MainWindow::askForMemory() {
    ask(m_memoryPage, [this](const ChosenSettings& chosen) {
        layerscope::askForMemory(m_workspace, chosen, m_toolbar->device().card().has_value());
    });
}

void MainWindow::askForCards() {
    m_gpusPage->showAllCards();
    if (const Entry* entry = m_library.current(); entry && forecastsAsScript(*entry->run)) {
        forecastScript();
        return goTo(m_gpusPage);
    }
    ask(m_gpusPage, [this](const ChosenSettings& chosen) {
        layerscope::askForCards(m_workspace, chosen, m_toolbar->forecastActivity());
    });
}

void MainWindow::compareDevices() {
    ask(m_comparePage, [this](const ChosenSettings& chosen) {
        askForComparison(m_workspace, chosen, m_toolbar->device().card().has_value());
    });
}

} // namespace layerscope
