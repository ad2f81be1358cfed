#include "ui/shell/main_window.h"

#include "core/formats/blueprint.h"
#include "core/report/kinds/kind.h"
#include "core/report/kinds/names.h"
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
#include "ui/pages/gpus/gpus_page.h"
#include "ui/pages/layers/layers_page.h"
#include "ui/pages/memory/memory_page.h"
#include "ui/pages/timeline/timeline_page.h"
#include "ui/shell/finding_list.h"
#include "ui/shell/headline_bar.h"
#include "ui/shell/run_list.h"
#include "ui/shell/run_toolbar.h"
#include "ui/shell/settings_pane.h"
#include "ui/shell/source_bar.h"
#include "ui/shell/start_page.h"
#include "ui/shell/workspace_notices.h"
#include "ui/style/qt_text.h"
#include "ui/style/theme.h"
#include "ui/widgets/device_box.h"
#include "ui/widgets/job_status.h"
#include "ui/widgets/labelled_fields.h"
#include "ui/widgets/remembered_splitter.h"

#include <QApplication>
#include <QDragEnterEvent>
#include <QFileDialog>
#include <QLineEdit>
#include <QMimeData>
#include <QScopedValueRollback>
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
    m_tabs->disconnect(this);
    delete takeCentralWidget(); // before the workspace, which it refers to
}

void MainWindow::createPages() {
    auto* settings = new SettingsPane(this);
    m_toolbar = new RunToolbar(m_open, m_run, m_exportCsv, *settings);
    addToolBar(m_toolbar);
    m_jobStatus = new JobStatus(m_stop);
    statusBar()->addPermanentWidget(m_jobStatus);
    statusBar()->setMinimumHeight(m_jobStatus->sizeHint().height() + 6); // so that the page does not jump when it shows

    m_runList = new RunList(m_library, m_workspace.notices());
    m_runList->addActions({m_rename, m_saveRun, m_close, m_restore});
    connect(new QShortcut(QKeySequence::Delete, m_runList, nullptr, nullptr, Qt::WidgetShortcut), &QShortcut::activated,
            m_close, &QAction::trigger);
    m_headlines = new HeadlineBar;
    m_source = new SourceBar(m_workspace);
    m_notices = new WorkspaceNotices(m_workspace);
    m_startPage = new StartPage({m_open, m_openSample, m_record, m_whichGpu});
    m_tabs = plainTabs("pages");
    m_tabs->setCornerWidget(m_source);
    const auto addPage = [this](Page* added, const char* name, const QString& title) {
        added->setObjectName(name);
        m_tabs->addTab(added, title);
    };
    addPage(m_layersPage = new LayersPage(m_workspace), "layersPage", tr("&Layers"));
    addPage(m_memoryPage = new MemoryPage(m_workspace, {m_askForMemory, m_record}), "memoryPage", tr("Memor&y"));
    addPage(m_gpusPage = new GpusPage(m_workspace, m_askForCards), "gpusPage", tr("&GPUs"));
    addPage(m_comparePage = new ComparePage(m_workspace, *m_compare), "comparePage", tr("&Compare"));
    addPage(m_timelinePage = new TimelinePage(m_library), "timelinePage", tr("Timeline"));
    addPage(new FilePage, "filePage", tr("File"));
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

    m_findings = new FindingList(std::bind_front(&MainWindow::buttonFor, this));
    m_sidebar = rememberedSplitter("runsOverFindings", Qt::Vertical, {m_runList, 250, true}, {m_findings, 370, true});
    auto* central = new QWidget;
    auto* layout = new QHBoxLayout(central);
    layout->setContentsMargins(6, 6, 6, 0);
    layout->addWidget(rememberedSplitter("sidebarAndPages", Qt::Horizontal, {m_sidebar, 240}, {content, 1030, true}),
                      1);
    layout->addWidget(settings);
    setCentralWidget(central);
}

void MainWindow::connectWorkspace() {
    connect(&m_library, &RunLibrary::entriesChanged, this, &MainWindow::showCurrent);
    connect(&m_library, &RunLibrary::entriesChanged, this, &MainWindow::compareWithEarlierRecording,
            Qt::QueuedConnection);
    connect(m_comparePage, &ComparePage::comparisonChanged, this, [this] {
        m_findings->showFindingsOf({}, [] { return Findings(); });
        showSubject();
    });
    connect(&m_library, &RunLibrary::navigated, this, &MainWindow::showEntry);
    connect(&m_workspace, &Workspace::comparisonOpened, this, [this] { goTo(m_comparePage); });
    connect(&m_library, &RunLibrary::loaded, this, &MainWindow::returnToPlace);
    connect(m_compare, &CompareActions::started, this, [this] {
        m_toolbar->noteAsked();
        goTo(m_comparePage);
    });

    connect(&m_workspace, &Workspace::trustNeeded, this, [this](const std::shared_ptr<const Model>& model) {
        askForTrust(this, *model, [this, model] { m_workspace.trust(*model); });
    });

    connect(&m_workspace, &Workspace::scriptOffered, this, &MainWindow::askForScript);
    connect(&m_workspace, &Workspace::busyChanged, this, &MainWindow::showBusy);
    connect(&m_workspace, &Workspace::progressed, m_jobStatus, &JobStatus::setProgress);
    connect(&m_workspace, &Workspace::devicesFound, this, [this](const DeviceList& list) {
        m_toolbar->device().setDevices(list);
        if (const auto question = std::exchange(m_waitingQuestion, {}))
            question();
    });
    connect(&m_workspace, &Workspace::logQuestionRaised, this,
            [this](const QString& path, const LogOptions& options, const LogQuestion& question) {
                askAboutLog(this, m_workspace, path, options, question);
            });
}

void MainWindow::connectWidgets() {
    connect(m_tabs, &QTabWidget::currentChanged, this, [this] {
        if (!m_isTurningPage)
            askOncePageIsChosen();
        showPage();
    });
    for (const Page* each : findChildren<Page*>())
        connect(each, &Page::layerSelected, this, [this](const std::string& path) { m_selectedLayer = path; });
    for (const ChartPanel* panel : findChildren<ChartPanel*>())
        connect(panel, &ChartPanel::exportRequested, this, &MainWindow::save);
    connect(m_layersPage, &LayersPage::exportRequested, this, &MainWindow::save);
    connect(m_timelinePage, &TimelinePage::exportRequested, this, &MainWindow::save);
    connect(m_timelinePage, &TimelinePage::rankChosen, &m_workspace, &Workspace::choosePart);
    connect(m_memoryPage, &MemoryPage::logCorrectionRequested, this,
            [this](Remedy about) { askToCorrectLog(this, m_workspace, about); });
    connect(m_gpusPage, &GpusPage::cardChosen, this, &MainWindow::chooseCard);
    connect(m_gpusPage, &GpusPage::changeChosen, this, &MainWindow::start);
    connect(m_findings, &FindingList::chosen, this, &MainWindow::followFinding);
    connect(m_findings, &FindingList::sourceChosen, this, &MainWindow::openInEditor);

    connect(m_runList, &RunList::chosen, this, [this](EntryId id) {
        const QScopedValueRollback keeping(m_keepsPage, true);
        m_library.select(id);
        m_workspace.notices().clear();
    });
    connect(m_runList, &RunList::unticked, this, [this] { // the comparison of the others stays on show
        if (const auto ticked = m_library.compared();
            page() == m_comparePage && ticked.size() > 1 && !m_library.comparesCurrent())
            m_library.follow(ticked.back()->id);
    });

    connect(m_toolbar, &RunToolbar::choiceChanged, this, &MainWindow::followChoice);
    connect(m_toolbar, &RunToolbar::settingChosen, this, &MainWindow::followSetting);
    connect(m_toolbar, &RunToolbar::entered, this, [this] { run(activityAsBefore()); });
    connect(m_toolbar, &RunToolbar::edited, this, &MainWindow::showOutdated);
    connect(m_toolbar, &RunToolbar::adviceRequested, this,
            [this](const Notice& advice) { m_workspace.notices().advise(advice); });
    connect(&m_toolbar->device(), &DeviceBox::hostRequested, m_addHost, &QAction::trigger);
    connect(&m_toolbar->device(), &DeviceBox::cardSearchRequested, this, &MainWindow::searchForCard);
    connect(m_source, &SourceBar::buildChanged, this, [this] { run(activityAsBefore()); });
    connect(m_startPage, &StartPage::fileChosen, this, [this](const QString& path) { openFiles({path}); });
}

void MainWindow::openFiles(const QStringList& paths) {
    m_asksForCardsNext = false;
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
        (new ScriptDialog(m_workspace.scripts(), script, m_toolbar->device().card(), this))->open();
}

void MainWindow::exportCsv() {
    const auto run = m_library.current()->shown();
    save(page()->csvExport().value_or(
        csvOf(run, "layers", {run->layers.empty() ? std::nullopt : std::optional(View::Tree)})));
}

void MainWindow::saveRun() {
    const auto run = m_library.current()->run;
    const QString subject = qtText(runName(*run));
    save({tr("Save Run"), {tr("Saved run (*.lsrun)")}, qtText(run->file), subject, [run](const QString&) {
              return savedRunText(*asStored(run));
          }});
}

void MainWindow::save(Export what) {
    askAndSave(this, m_workspace, std::move(what), [this](const QString& path) {
        statusBar()->showMessage(tr("Saved %1").arg(path), messageMilliseconds);
    });
}

void MainWindow::showBusy() {
    m_jobStatus->setVisible(m_workspace.working());
    m_stop->setEnabled(m_workspace.working());
    if (m_workspace.working())
        statusBar()->clearMessage();
    showPage();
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
    m_library.rememberPlace();
    preferences::currentPage.set(page()->objectName());
    preferences::windowGeometry.set(saveGeometry());
    QMainWindow::closeEvent(event);
}

} // namespace layerscope
