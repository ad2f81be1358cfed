// The commands of the main window: its actions, its menus, and the buttons of notices.
#include "core/analysis/compare/comparison.h"
#include "core/workspace/preferences/card_table.h"
#include "core/workspace/preferences/preferences.h"
#include "ui/dialogs/calibration_dialog.h"
#include "ui/dialogs/diagnostics_dialog.h"
#include "ui/dialogs/host_dialog.h"
#include "ui/dialogs/log_dialog.h"
#include "ui/dialogs/name_dialog.h"
#include "ui/dialogs/script_dialog.h"
#include "ui/dialogs/self_check_dialog.h"
#include "ui/dialogs/store_dialog.h"
#include "ui/pages/compare/compare_actions.h"
#include "ui/pages/file/file_page.h"
#include "ui/pages/gpus/gpus_page.h"
#include "ui/pages/layers/layers_page.h"
#include "ui/pages/memory/memory_page.h"
#include "ui/shell/main_window.h"
#include "ui/shell/report_export.h"
#include "ui/shell/run_list.h"
#include "ui/shell/run_toolbar.h"
#include "ui/shell/source_bar.h"
#include "ui/shell/window_menus.h"
#include "ui/shell/workspace_notices.h"
#include "ui/style/qt_text.h"
#include "ui/style/theme.h"
#include "ui/widgets/device_box.h"

#include <QFileDialog>
#include <QInputDialog>
#include <QLineEdit>
#include <QMenuBar>
#include <QScopedValueRollback>
#include <QStatusBar>
#include <QStyle>
#include <QTabWidget>

namespace layerscope {

void MainWindow::createActions() {
    const auto make = [this](const char* name, const QString& text, const QKeySequence& keys, auto slot) {
        QAction* action = addAction(text, keys, this, slot);
        action->setObjectName(name);
        if (!keys.isEmpty())
            action->setToolTip(action->iconText() + " (" + keys.toString(QKeySequence::NativeText) + ")");
        return action;
    };
    m_open = make("open", tr("&Open…"), QKeySequence::Open, [this] { chooseFiles(false); });
    m_openSample = make("openSample", tr("Open &Sample"), {}, [this] { openFiles({resourcePath("sample.pt")}); });
    m_record =
        make("recordScript", tr("Record a Scri&pt…"), {Qt::CTRL | Qt::SHIFT | Qt::Key_R}, [this] { askForScript({}); });
    m_addHost = make("addHost", tr("Add &Host…"), {}, [this] { askForHost({}); });
    m_openOnHost = make("openOnHost", tr("Open on a &Host…"), {}, [this] { askForHostPath(); });
    m_selfCheck = make("selfCheck", tr("&Self-Check…"), {},
                       [this] { (new SelfCheckDialog(m_workspace, m_toolbar->choices(), this))->open(); });
    m_openByName = make("openByName", tr("Open by &Name…"), {Qt::CTRL | Qt::Key_L}, [this] { askForModelName(false); });
    m_whichGpu = make("whichGpu", tr("Which GPU?"), {}, [this] { askForModelName(true); });
    m_calibrate = make("calibrate", tr("Ca&librate…"), {},
                       [this] { (new CalibrationDialog(m_workspace, m_toolbar->choices(), this))->open(); });
    m_exportCsv = make("exportCsv", tr("&Export CSV…"), {Qt::CTRL | Qt::Key_E}, [this] { exportCsv(); });
    m_exportReport = make("exportReport", tr("Export &Report…"), {Qt::CTRL | Qt::Key_P}, [this] {
        save(reportExport(shownComparison() ? shownComparison()->runs : Runs{m_library.current()->shown()}));
    });
    m_saveRun = make("saveRun", tr("Sa&ve Run…"), QKeySequence::Save, [this] { saveRun(); });
    m_rename = make("rename", tr("Re&name Run"), Qt::Key_F2, [this] { m_runList->renameCurrent(); });
    m_close = make("close", tr("Re&move from List"), {Qt::CTRL | Qt::Key_W}, [this] {
        const QScopedValueRollback keeping(m_keepsPage, true);
        m_runList->removeSelected();
        statusBar()->showMessage(tr("Removed. Ctrl+Z brings it back."), messageMilliseconds);
    });
    m_restore = make("restore", tr("&Undo Remove"), QKeySequence::Undo, [this] { m_library.restore(); });
    QAction* devices =
        make("compareDevices", tr("Compare CPU with GP&U"), {Qt::CTRL | Qt::Key_D}, [this] { compareDevices(); });
    devices->setIcon(runIcon());
    QAction* faster = make("makeItFaster", tr("Make It &Faster"), {}, [this] { makeItFaster(); });
    faster->setToolTip(
        tr("Try changes on the chosen device for up to two minutes, and keep the fastest whose values hold"));
    m_compare = new CompareActions(
        m_workspace,
        [this] {
            RunSettings settings =
                m_toolbar->settingsFor(m_toolbar->device().card() ? ForInferenceForecast : ForTiming);
            if (auto* forecast = std::get_if<ForecastTask>(&settings.task))
                forecast->standsForRun = true;
            return settings;
        },
        devices, faster, m_addHost, this);
    m_run = make("run", tr("&Run"), {Qt::CTRL | Qt::Key_R}, [this] { run(m_toolbar->activity()); });
    m_train = make("train", tr("Run &Training"), {Qt::CTRL | Qt::Key_T}, [this] {
        m_toolbar->chooseTask(RunToolbar::Task::Training);
        run(m_toolbar->activity());
    });
    m_forecast = make("forecast", tr("Run a Forecast of Trainin&g"), {Qt::CTRL | Qt::Key_G}, [this] {
        m_toolbar->chooseTask(RunToolbar::Task::Training);
        m_toolbar->chooseCard(m_toolbar->device().card().value_or(usualCard()));
        m_gpusPage->showOwnCard();
        withSettings([this](const ChosenSettings& chosen) {
            const RunSettings settings = chosen(ForTrainingForecast);
            goTo(m_gpusPage);
            start(settings);
        });
    });
    m_askForMemory = make("askForMemory", tr("Show GPU Memory in Training"), {}, [this] { askForMemory(); });
    m_askForCards = make("askForCards", tr("Forecast All Cards"), {}, [this] { askForCards(); });
    for (const auto& [key, name] : {std::pair(Qt::Key_P, "dtype"), {Qt::Key_T, "threads"}, {Qt::Key_M, "microbatch"}})
        addAction({}, QKeyCombination(Qt::ALT, key), this, [this, setting = name] { m_toolbar->editSetting(setting); });
    m_run->setShortcuts({m_run->shortcut(), Qt::Key_F5});
    m_stop = make("stop", tr("&Stop"), Qt::Key_Escape, [this] {
        m_workspace.stop();
        statusBar()->showMessage(tr("Stopped."), messageMilliseconds);
    });
    m_open->setIcon(style()->standardIcon(QStyle::SP_DialogOpenButton));
    m_exportCsv->setIcon(style()->standardIcon(QStyle::SP_DialogSaveButton));
    for (QAction* action : {m_run, m_askForMemory, m_askForCards})
        action->setIcon(runIcon());
}

void MainWindow::createMenus() {
    QMenu* file = menuBar()->addMenu(tr("&File"));
    file->addAction(m_open);
    file->addAction(tr("Open &Folder…"), {Qt::CTRL | Qt::SHIFT | Qt::Key_O}, this, [this] { chooseFiles(true); });
    file->addActions({m_openByName, m_openOnHost});
    addRecentFilesMenu(*file, [this](const QString& path) { openFiles({path}); });
    file->addActions({m_openSample, m_record});
    file->addSeparator();
    file->addActions({m_saveRun, m_exportCsv, m_exportReport});
    file->addSeparator();

    file->addAction(tr("&Quit"), {Qt::CTRL | Qt::Key_Q}, this, &QWidget::close);

    QMenu* edit = menuBar()->addMenu(tr("&Edit"));
    QMenu* view = menuBar()->addMenu(tr("&View"));
    edit->addActions({m_restore, m_rename, m_close});
    edit->addSeparator();
    m_layersPage->fillMenus(*edit, *view);
    edit->addAction(tr("&Filter"), QKeySequence::Find, this, [this] {
        if (QLineEdit* filter = page()->filter()) {
            filter->setFocus();
            filter->selectAll();
        }
    });
    view->addSeparator();
    for (int tab = 0; tab < m_tabs->count(); ++tab) {
        view->addAction(tr("%1 Page").arg(m_tabs->tabText(tab).remove('&')),
                        QKeyCombination(Qt::ALT, Qt::Key(Qt::Key_1 + tab)), this, [this, tab] {
                            if (m_tabs->isTabVisible(tab)) {
                                m_tabs->setCurrentIndex(tab);
                                page()->setFocus();
                            }
                        });
    }
    view->addSeparator();
    addThemeMenu(*view);

    QMenu* running = menuBar()->addMenu(tr("&Run"));
    running->addActions({m_run, m_train, m_forecast, m_stop, m_toolbar->settingsAction()});
    running->addSeparator();
    running->addActions({m_compare->devices, m_compare->faster, m_compare->precisions, m_compare->sweep});
    running->addSeparator();
    addHostsMenu(*running, m_addHost, [this](const std::string& name) { askForHost(name); });
    running->addAction(m_calibrate);
    running->addAction(tr("Choose a Car&d…"), this, &MainWindow::searchForCard);
    running->addActions({m_source->useCode, m_source->choosePython});
    running->addSeparator();
    addRunPreferences(*running, [this] {
        followSetting();
        m_workspace.findDevices();
    });
    fillHelpMenu(*menuBar()->addMenu(tr("&Help")), m_selfCheck);
}

void MainWindow::askForHost(const std::string& name) {
    auto* dialog = new HostDialog(m_workspace, name, this);
    connect(dialog, &HostDialog::deviceChosen, m_toolbar, &RunToolbar::chooseDevice);
    dialog->open();
}

void MainWindow::askForModelName(bool asksForCards) {
    auto* dialog = new NameDialog(this);
    if (asksForCards)
        dialog->setWindowTitle(tr("Which GPU? Name the Model"));
    connect(dialog, &NameDialog::chosen, this, [this, asksForCards](const QString& name) {
        openFiles({name});
        m_asksForCardsNext = asksForCards;
    });
    dialog->open();
}

void MainWindow::askForHostPath() {
    auto* dialog = new QInputDialog(this);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle(m_openOnHost->iconText());
    dialog->setLabelText(
        tr("A model, a recording, a log or a trace, as host:path.\nA log or a recording is followed as it grows."));
    const std::string host = m_toolbar->choices().host;
    dialog->setTextValue(host.empty() ? QString() : qtText(host) + ':');
    dialog->resize(560, dialog->sizeHint().height());
    connect(dialog, &QInputDialog::textValueSelected, this,
            [this](const QString& path) { openFiles({path.trimmed()}); });
    dialog->open();
    dialog->findChild<QLineEdit*>()->end(false);
}

void MainWindow::offerRanks() {
    auto* menu = new QMenu(this);
    menu->setObjectName("rankMenu");
    menu->setAttribute(Qt::WA_DeleteOnClose);
    const auto offer = [&](const QString& text, const std::string& part) {
        menu->addAction(mnemonicFree(text), this, [this, part] { m_workspace.choosePart(part); });
    };
    const Run& run = *m_library.current()->run;
    for (const RankSummary& rank : run.trace.value_or(TraceSummary()).ranks)
        offer(rank.rank ? tr("Rank %1").arg(*rank.rank) : qtText(fileName(rank.file)), fileName(rank.file));
    if (run.snapshot && run.snapshot->contents) {
        for (const DeviceMemory& memory : run.snapshot->contents->devices)
            offer(tr("GPU %1").arg(memory.device), std::to_string(memory.device));
    }
    for (int number = 1; run.script && number <= run.script->runs; ++number)
        offer(tr("Run %1").arg(number), "run " + std::to_string(number));
    menu->popup(QCursor::pos());
}

void MainWindow::offerRemedies() {
    const auto trigger = [this](Remedy remedy, QAction* action) {
        m_notices->offer(remedy, action->text().remove('&'), [action] { action->trigger(); });
    };
    trigger(Remedy::Run, m_run);
    trigger(Remedy::NameCode, m_source->useCode);
    trigger(Remedy::AddHost, m_addHost);
    m_notices->offer(Remedy::ShapesOnly, tr("Host Settings…"), [this] { askForHost(m_toolbar->choices().host); });
    m_notices->offer(Remedy::ChoosePython, m_source->choosePython->text().remove('&'), [this] {
        if (const std::string host = m_toolbar->choices().host; host.empty())
            m_source->choosePython->trigger();
        else
            askForHost(host);
    });
    trigger(Remedy::SaveRun, m_saveRun);
    trigger(Remedy::RecordScript, m_record);
    trigger(Remedy::LoadLibrary, findChild<QAction*>("loadLibrary"));
    m_notices->offer(Remedy::Trust, tr("Review and Run…"), [this] { run(m_toolbar->activity()); });
    m_notices->offer(Remedy::DryRun, tr("Dry Run"), [this] { run(ForDryRun); });
    m_notices->offer(Remedy::ChooseBase, tr("Choose Base Model…"), [this] {
        auto* dialog = new QFileDialog(this, tr("The Folder of the Base Model"));
        dialog->setAttribute(Qt::WA_DeleteOnClose);
        dialog->setFileMode(QFileDialog::Directory);
        connect(dialog, &QFileDialog::fileSelected, this, [this](const QString& folder) {
            if (const Entry* entry = m_library.current(); entry && entry->run->model) {
                preferences::setForModel(*entry->run->model, preferences::Base, folder);
                run(ForDryRun);
            }
        });
        dialog->open();
    });
    m_notices->offer(Remedy::EnterInput, tr("Edit Input"), [this] { m_toolbar->editInput(); });
    m_notices->offer(Remedy::ChoosePart, tr("Choose Model"), [this] { m_source->showParts(); });
    m_notices->offer(Remedy::ChooseRank, tr("Open Another"), [this] { offerRanks(); });
    m_notices->offer(Remedy::ShowWholeRun, tr("Whole Run"),
                     [this] { m_library.setExcerpt(m_library.current()->id, nullptr); });
    m_notices->offer(Remedy::ChooseArchitecture, tr("Choose Architecture"), [this] { m_source->showArchitectures(); });
    m_notices->offer(Remedy::ChooseUnit, tr("Change Unit…"),
                     [this] { askToCorrectLog(this, m_workspace, Remedy::ChooseUnit); });
    m_notices->offer(Remedy::ChooseColumn, tr("Change Figure…"),
                     [this] { askToCorrectLog(this, m_workspace, Remedy::ChooseColumn); });
    m_notices->offer(Remedy::ListValues, tr("Show Values"), [this] { goTo(findChild<FilePage*>()); });
    m_notices->offer(Remedy::RaiseTimeout, tr("Time Limit…"), [this] { m_toolbar->editSetting("timeout"); });
    m_notices->offer(Remedy::WatchValues, tr("Record and Watch Values…"), [this] {
        if (const Entry* entry = m_library.current(); entry && entry->run->script) {
            auto* dialog = new ScriptDialog(m_workspace.scripts(), *entry->run, std::nullopt, this);
            dialog->watchValues();
            dialog->open();
        }
    });
    m_notices->offer(Remedy::FreeSpace, tr("Free Space…"), [this] { askToFreeSpace(this, m_workspace); });
    m_notices->offer(Remedy::ShowDiagnostics, tr("Diagnostic Log…"), [this] { showDiagnostics(this); });
}

} // namespace layerscope
