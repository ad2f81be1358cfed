#include "ui/shell/main_window.h"

#include "core/base/error.h"
#include "core/formats/blueprint.h"
#include "core/report/kinds/kind.h"
#include "core/store/saved_run.h"
#include "core/workspace/preferences/preferences.h"
#include "ui/charts/chart_panel.h"
#include "ui/dialogs/log_dialog.h"
#include "ui/dialogs/save_dialog.h"
#include "ui/dialogs/script_dialog.h"
#include "ui/dialogs/trust_dialog.h"
#include "ui/pages/compare/compare_actions.h"
#include "ui/pages/compare/compare_page.h"
#include "ui/pages/file/file_page.h"
#include "ui/pages/fit/fit_page.h"
#include "ui/pages/layers/layers_page.h"
#include "ui/pages/memory/memory_page.h"
#include "ui/pages/script/script_page.h"
#include "ui/pages/timeline/timeline_page.h"
#include "ui/shell/finding_list.h"
#include "ui/shell/headline_bar.h"
#include "ui/shell/run_list.h"
#include "ui/shell/run_toolbar.h"
#include "ui/shell/source_bar.h"
#include "ui/shell/start_page.h"
#include "ui/shell/workspace_notices.h"
#include "ui/style/qt_text.h"
#include "ui/style/theme.h"
#include "ui/widgets/job_status.h"
#include "ui/widgets/remembered_splitter.h"
#include "ui/widgets/train_bar.h"

#include <QApplication>
#include <QDragEnterEvent>
#include <QFileDialog>
#include <QLineEdit>
#include <QMimeData>
#include <QShortcut>
#include <QStackedWidget>
#include <QStatusBar>
#include <QTabWidget>
#include <QTimer>
#include <QVBoxLayout>

namespace layerscope {
namespace {

QStringList localFiles(const QMimeData& data) {
    QStringList paths;
    for (const QUrl& url : data.urls()) {
        if (url.isLocalFile() && !isModelName(url.toLocalFile().toStdString())) // a drop never names code
            paths << url.toLocalFile();
    }
    return paths;
}

} // namespace

MainWindow::MainWindow(const QStringList& libraries, QWidget* parent) : QMainWindow(parent), m_workspace(libraries) {
    applyTheme(chosenTheme());
    setAcceptDrops(true);
    createActions();
    createPages();
    createMenus();
    connectWorkspace();
    connectWidgets();
    offerRemedies();
    if (!restoreGeometry(preferences::windowGeometry.get()))
        resize(QSize(1360, 820).boundedTo(screen()->availableSize()));
    showCurrent();
    showBusy();
    m_workspace.findDevices();
}

MainWindow::~MainWindow() {
    delete takeCentralWidget(); // before the workspace, which it refers to
}

void MainWindow::createPages() {
    m_toolbar = new RunToolbar(m_open, m_run, {m_exportCsv});
    addToolBar(m_toolbar);
    m_jobStatus = new JobStatus(m_stop);
    statusBar()->addPermanentWidget(m_jobStatus);
    statusBar()->setMinimumHeight(m_jobStatus->sizeHint().height() + 6); // so that the page does not jump when it shows

    m_runList = new RunList(m_library);
    m_runList->addActions({m_rename, m_saveRun, m_close, m_restore});
    connect(new QShortcut(QKeySequence::Delete, m_runList, nullptr, nullptr, Qt::WidgetShortcut), &QShortcut::activated,
            m_close, &QAction::trigger);
    m_headlines = new HeadlineBar;
    m_source = new SourceBar(m_workspace);
    m_notices = new WorkspaceNotices(m_workspace);
    m_startPage = new StartPage(m_open, m_openSample);
    m_layersPage = new LayersPage;
    m_memoryPage = new MemoryPage(m_train);
    m_comparePage = new ComparePage(m_workspace, *m_compare);
    m_tabs = new QTabWidget;
    m_tabs->setObjectName("pages");
    m_tabs->setDocumentMode(true);
    m_tabs->setUsesScrollButtons(false); // Qt would scroll the first tab away when the last one appears
    m_tabs->setCornerWidget(m_source);
    m_tabs->addTab(m_layersPage, tr("&Layers"));
    m_tabs->addTab(m_memoryPage, tr("Memor&y"));
    m_tabs->addTab(m_comparePage, tr("&Compare"));
    m_fitPage = new FitPage(m_forecast, [this] { return m_toolbar->settings(); });
    m_tabs->addTab(m_fitPage, tr("Fit"));
    m_tabs->addTab(new FilePage, tr("File"));
    auto* timeline = new TimelinePage(m_library);
    m_tabs->addTab(timeline, tr("Timeline"));
    connect(timeline, &TimelinePage::exportRequested, this, &MainWindow::save);
    connect(timeline, &TimelinePage::rankChosen, &m_workspace, &Workspace::choosePart);
    m_scriptPage = new ScriptPage;
    m_tabs->setTabVisible(m_tabs->addTab(m_scriptPage, tr("Training")), false);
    connect(m_scriptPage, &ScriptPage::rankChosen, &m_workspace, &Workspace::choosePart);
    m_pages = new QStackedWidget;
    m_pages->addWidget(m_startPage);
    m_pages->addWidget(m_tabs);

    auto* content = new QWidget;
    auto* contentLayout = new QVBoxLayout(content);
    contentLayout->setContentsMargins({});
    contentLayout->addWidget(m_headlines);
    contentLayout->addWidget(m_pages, 1);
    contentLayout->addWidget(m_notices); // below the pages, so that it moves no tab
    contentLayout->setSpacing(4);
    m_notices->hide();

    m_findings = new FindingList;
    m_sidebar = rememberedSplitter("runsAndFindings", Qt::Vertical, {m_runList, 330, true}, {m_findings, 280});
    QSplitter* splitter = rememberedSplitter("runsAndPages", Qt::Horizontal, {m_sidebar, 205}, {content, 1100, true});
    splitter->setContentsMargins(6, 6, 6, 0);
    setCentralWidget(splitter);
}

void MainWindow::connectWorkspace() {
    connect(&m_library, &RunLibrary::entriesChanged, this, &MainWindow::showCurrent);
    connect(&m_library, &RunLibrary::navigated, this, &MainWindow::showEntry);
    connect(&m_workspace, &Workspace::comparisonOpened, this, &MainWindow::showComparison);
    connect(m_compare, &CompareActions::started, this, &MainWindow::showComparison);

    connect(&m_workspace, &Workspace::trustNeeded, this, [this](const std::shared_ptr<const Model>& model) {
        askForTrust(this, *model, [this, model] { m_workspace.trust(*model); });
    });

    connect(&m_workspace, &Workspace::scriptOffered, this, &MainWindow::askForScript);
    connect(&m_workspace, &Workspace::busyChanged, this, &MainWindow::showBusy);
    connect(&m_workspace, &Workspace::progressed, m_jobStatus, &JobStatus::setProgress);
    connect(&m_workspace, &Workspace::devicesFound, m_toolbar, &RunToolbar::setDevices);
    connect(&m_workspace, &Workspace::logQuestionRaised, this,
            [this](const QString& path, const LogOptions& options, const LogQuestion& question) {
                askAboutLog(this, m_workspace, path, options, question);
            });
}

void MainWindow::connectWidgets() {
    connect(m_tabs, &QTabWidget::currentChanged, this, [this] {
        if (page() == m_comparePage && !m_workspace.comparing())
            m_library.suggestComparison();
        showPage();
    });
    for (const Page* each : findChildren<Page*>())
        connect(each, &Page::layerSelected, this, [this](const std::string& path) { m_selectedLayer = path; });
    for (const ChartPanel* panel : findChildren<ChartPanel*>())
        connect(panel, &ChartPanel::exportRequested, this, &MainWindow::save);
    connect(m_layersPage, &LayersPage::exportRequested, this, &MainWindow::save);
    connect(m_findings, &FindingList::chosen, this, &MainWindow::showFinding);
    connect(m_toolbar, &RunToolbar::choiceChanged, m_fitPage, &FitPage::markIfOutdated);
    for (const TrainBar* bar : findChildren<TrainBar*>())
        connect(m_toolbar, &RunToolbar::autocastShown, bar, &TrainBar::showAutocast);
    connect(m_toolbar, &RunToolbar::inputEdited, m_fitPage, &FitPage::markIfOutdated);
    connect(m_memoryPage, &MemoryPage::logCorrectionRequested, this,
            [this](Remedy about) { askToCorrectLog(this, m_workspace, about); });

    connect(m_toolbar, &RunToolbar::choiceChanged, this, &MainWindow::runIfAutomatic);
    connect(m_toolbar, &RunToolbar::inputEntered, this, [this] {
        run(page() == m_memoryPage ? Start::Training : page() == m_fitPage ? Start::Forecast : Start::AsBefore);
    });
    connect(m_toolbar, &RunToolbar::hostRequested, m_addHost, &QAction::trigger);
    connect(m_toolbar, &RunToolbar::adviceRequested, this,
            [this](const Notice& advice) { m_workspace.notices().advise(advice); });
    connect(m_fitPage, &FitPage::cardChosen, this, &MainWindow::chooseCard);
    connect(m_fitPage, &FitPage::cardsEdited, &m_workspace, &Workspace::updateDevices);
    connect(m_source, &SourceBar::buildChanged, this, [this] { run(Start::AsBefore); });
    connect(m_startPage, &StartPage::fileChosen, this, [this](const QString& path) { openFiles({path}); });
}

void MainWindow::openFiles(const QStringList& paths) {
    m_workspace.open(paths, m_toolbar->choices());
}

void MainWindow::chooseFiles(bool folder) {
    const QStringList recent = preferences::recentFiles.get();
    auto* dialog = new QFileDialog(
        this, tr("Open"), recent.isEmpty() ? QString() : QFileInfo(recent.first()).path(),
        tr("PyTorch files (*.pt *.pt2 *.pth *.jit *.ts *.torchscript *.ckpt *.bin *.ptl *.safetensors "
           "*.index.json *.pkl *.tar *.lsrun *.lsrec *.trace.json *.json.gz *.pickle);;Traces and snapshots "
           "(*.json *.gz *.pickle *.pkl);;Saved runs and recordings (*.lsrun *.lsrec);;Training logs (*.log *.txt "
           "*.out *.csv "
           "*.tsv *.jsonl *.json);;All files (*)"));
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setFileMode(folder ? QFileDialog::Directory : QFileDialog::ExistingFiles);
    connect(dialog, &QFileDialog::filesSelected, this, &MainWindow::openFiles);
    dialog->open();
}

void MainWindow::askForScript(const QString& script) {
    if (!findChild<ScriptDialog*>() || !findChild<ScriptDialog*>()->isVisible()) // several may be dropped together
        (new ScriptDialog(m_workspace.scripts(), script, this))->open();
}

RunSettings MainWindow::settingsFor(Start start) const {
    RunSettings settings = m_toolbar->settings();
    const Entry* entry = m_library.current();
    // Another device or number of threads can only show in the time.
    const bool staysDry = start == Start::AsBefore && entry && entry->settings.onShapesAlone() &&
                          !settings.as<ForecastTask>() && settings.device == entry->settings.device &&
                          settings.host == entry->settings.host && settings.threads == entry->settings.threads;
    const Task ofDevice = settings.task;
    if (start == Start::Training)
        m_memoryPage->addTraining(settings);
    else if (start == Start::Forecast)
        m_fitPage->addForecast(settings);
    else if (start == Start::Dry || staysDry)
        settings.task = CountTask();
    if (const auto* onCard = std::get_if<ForecastTask>(&ofDevice); onCard && start == Start::Training)
        settings.task = ForecastTask{.training = settings.training(), .card = onCard->card, .standsForRun = true};
    settings.moveAutocastToTraining();
    if (settings.onShapesAlone()) // the worker's dry run is instant
        settings.engine = Engine::Auto;
    return settings;
}

void MainWindow::run(Start start) {
    try {
        const RunSettings settings = settingsFor(start);
        if (start == Start::Training)
            m_tabs->setCurrentWidget(m_memoryPage);
        else if (start == Start::Forecast)
            m_tabs->setCurrentWidget(m_fitPage);
        if (settings.as<ForecastTask>())
            m_fitPage->noteAsked();
        if (m_run->isEnabled())
            m_workspace.run(settings);
    } catch (const Error& error) {
        m_workspace.beginAction();
        m_workspace.notices().reportError(error.notice());
    }
}

void MainWindow::chooseCard() {
    try {
        RunSettings settings = m_library.current()->settings;
        if (m_fitPage->changeCard(settings) && settings != m_library.current()->settings)
            m_workspace.chooseCard(settings);
    } catch (const Error& error) {
        m_workspace.notices().reportError(error.notice());
    }
}

void MainWindow::runIfAutomatic() {
    // On the other pages the user is setting up another kind of run, and nothing but the user ends training.
    if (preferences::runAutomatically.get() && page() == m_layersPage && !m_workspace.training())
        run(Start::AsBefore);
}

void MainWindow::exportCsv() {
    const auto run = m_library.current()->shown();
    save(page()->csvExport().value_or(
        csvOf(run, "layers", {run->layers.empty() ? std::nullopt : std::optional(View::Tree)})));
}

void MainWindow::saveRun() {
    const auto run = m_library.current()->run;
    const QString subject = qtText(!run->label.name.empty() ? run->label.name
                                   : run->execution         ? run->execution->conditions.device.id
                                                            : "run");
    save({tr("Save Run"), {tr("Saved run (*.lsrun)")}, qtText(run->file), subject, [run](const QString&) {
              return savedRunText(*asStored(run));
          }});
}

void MainWindow::save(Export what) {
    askAndSave(this, m_workspace, std::move(what), [this](const QString& path) {
        statusBar()->showMessage(tr("Saved %1").arg(path), messageMilliseconds);
    });
}

void MainWindow::showCurrent() {
    const Entry* entry = m_library.current();
    m_sidebar->setVisible(!m_library.entries().empty());
    m_findings->setRun(entry ? entry->shown() : nullptr);
    m_pages->setCurrentWidget(entry ? static_cast<QWidget*>(m_tabs) : m_startPage);
    m_run->setEnabled(entry && entry->run->runnable());
    m_train->setEnabled(m_run->isEnabled());
    m_forecast->setEnabled(m_run->isEnabled());
    m_exportCsv->setEnabled(entry);
    m_exportReport->setEnabled(entry);
    m_close->setEnabled(entry);
    m_saveRun->setEnabled(entry && entry->isRun());
    m_rename->setEnabled(m_saveRun->isEnabled());
    m_restore->setEnabled(m_library.canRestore());
    // Qt reads "[*]" in a title as the place of its mark for unsaved changes.
    setWindowTitle(entry ? qtText(entry->run->subject()).replace("[*]", "[*][*]") : QString());
    if (entry) {
        m_headlines->setRun(*entry->run);
        if (m_scriptPage->suits(*entry->run))
            showScriptTab(true);
        if (!page()->suits(*entry->run)) { // or Qt would go to the next tab, whichever that is
            m_tabs->setTabEnabled(m_tabs->indexOf(pageFor(*entry->run)), true);
            m_tabs->setCurrentWidget(pageFor(*entry->run));
        }
        for (int tab = 0; tab < m_tabs->count(); ++tab)
            m_tabs->setTabEnabled(tab, qobject_cast<Page*>(m_tabs->widget(tab))->suits(*entry->run));
        showScriptTab(m_scriptPage->suits(*entry->run));
        m_toolbar->showResult(*entry);
    }
    showPage();
}

void MainWindow::showScriptTab(bool shown) {
    const int tab = m_tabs->indexOf(m_scriptPage);
    if (m_tabs->isTabVisible(tab) == shown)
        return;
    m_tabs->setTabVisible(tab, shown);
    m_tabs->setTabText(tab, m_tabs->tabText(tab)); // only this makes Qt lay the bar out again
}

void MainWindow::showEntry() {
    const Entry* entry = m_library.current();
    m_toolbar->showEntry(entry);

    if (!entry)
        return;
    m_memoryPage->showSettings(*entry);
    m_fitPage->showSettings(*entry);
    if (m_runList->hasFocus() || m_source->isAncestorOf(focusWidget()) ||
        (page() == m_comparePage && entry->isRun() && !m_library.compared().empty() &&
         entry->run->origin != Origin::Log))
        return;
    m_tabs->setCurrentWidget(pageFor(*entry->run));
    page()->setFocus();
}

Page* MainWindow::pageFor(const Run& run) const {
    switch (run.kind()) {
    case RunKind::Script:
        return m_scriptPage;
    case RunKind::Forecast:
    case RunKind::Serving:
        return std::get<ForecastTask>(run.settings.task).standsForRun ? static_cast<Page*>(m_layersPage) : m_fitPage;
    case RunKind::Training:
    case RunKind::Log:
    case RunKind::Snapshot:
        return m_memoryPage;
    default:
        return m_layersPage;
    }
}

void MainWindow::showFinding(const Finding& finding) {
    using Place = Finding::Place;
    const std::map<Place, Page*> pages{{Place::Layer, m_layersPage},    {Place::Operators, m_layersPage},
                                       {Place::Memory, m_memoryPage},   {Place::Fit, m_fitPage},
                                       {Place::Training, m_scriptPage}, {Place::Timeline, findChild<TimelinePage*>()}};
    if (!m_tabs->isTabEnabled(m_tabs->indexOf(pages.at(finding.place))))
        return;
    m_tabs->setCurrentWidget(pages.at(finding.place));
    if (finding.place == Place::Layer)
        m_layersPage->selectLayer(finding.layer);
    else if (finding.place == Place::Operators)
        m_layersPage->showOperators();
}

Page* MainWindow::page() const {
    return qobject_cast<Page*>(m_tabs->currentWidget());
}

void MainWindow::showComparison() {
    m_tabs->setCurrentWidget(m_comparePage);
}

void MainWindow::showPage() {
    const Entry* entry = m_library.current();
    m_headlines->setVisible(entry);
    m_source->showEntry(entry);
    m_notices->setShowsRunNotices(page() != m_comparePage);
    if (!entry || !page()->suits(*entry->run))
        return;
    const std::string selected = m_selectedLayer;
    page()->showEntries(m_library);
    if (!selected.empty())
        page()->selectLayer(selected);
}

void MainWindow::showBusy() {
    m_jobStatus->setVisible(m_workspace.working());
    m_stop->setEnabled(m_workspace.working());
    if (m_workspace.working())
        statusBar()->clearMessage();
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
    if (localFiles(*event->mimeData()).isEmpty())
        return;
    // Never a move, after which a file manager would delete the file.
    event->setDropAction(Qt::CopyAction);
    event->accept();
    m_startPage->setHighlighted(true);
}

void MainWindow::dragLeaveEvent(QDragLeaveEvent* /*event*/) {
    m_startPage->setHighlighted(false);
}

void MainWindow::dropEvent(QDropEvent* event) {
    event->setDropAction(Qt::CopyAction);
    event->accept();
    m_startPage->setHighlighted(false);
    openFiles(localFiles(*event->mimeData()));
}

void MainWindow::closeEvent(QCloseEvent* event) {
    if (const Runs running = m_workspace.scripts().running(); !running.empty() && !m_mayClose) {
        event->ignore();
        return askAboutRunningScripts(this, running, [this] {
            m_mayClose = true;
            QTimer::singleShot(0, this, &QWidget::close);
        });
    }
    m_workspace.stop();
    preferences::windowGeometry.set(saveGeometry());
    QMainWindow::closeEvent(event);
}

} // namespace layerscope
