// The window: lays out the pages, and connects them and the user's commands to the Workspace.
#pragma once

#include "core/workspace/workspace.h"
#include "ui/dialogs/save_dialog.h"

#include <QMainWindow>

class QStackedWidget;
class QTabWidget;

namespace layerscope {

struct Finding;
class CompareActions;
class ComparePage;
class FindingList;
class FitPage;
class HeadlineBar;
class JobStatus;
class LayersPage;
class MemoryPage;

class Page;
class RunList;
class RunToolbar;
class ScriptPage;
class SourceBar;
class StartPage;
class WorkspaceNotices;

class MainWindow : public QMainWindow {
    Q_OBJECT

public:
    /// `libraries` are loaded by every worker that this window starts.
    explicit MainWindow(const QStringList& libraries = {}, QWidget* parent = nullptr);
    ~MainWindow() override;

    void openFiles(const QStringList& paths);
    const Workspace& workspace() const { return m_workspace; }

protected:
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dragLeaveEvent(QDragLeaveEvent* event) override;
    void dropEvent(QDropEvent* event) override;
    void closeEvent(QCloseEvent* event) override;

private:
    /// How long a message stays in the status bar.
    static constexpr int messageMilliseconds = 8000;
    void createActions();
    void createPages();
    void createMenus();
    void connectWorkspace();
    void connectWidgets();
    void offerRemedies();

    void chooseFiles(bool folder);
    /// `script` may be "".
    void askForScript(const QString& script);
    /// It starts with the host of that name, if one is given.
    void askForHost(const std::string& name);
    void askForHostPath();
    /// AsBefore is a dry run, unless the current one was timed.
    enum class Start { Timed, Dry, AsBefore, Training, Forecast };
    /// Throws Error if a field's text is wrong.
    RunSettings settingsFor(Start start) const;

    void run(Start start);
    void runIfAutomatic();
    void chooseCard();
    void offerRanks();
    void exportCsv();
    void saveRun();
    void save(Export what);

    Page* page() const;
    /// The one that a run opens on.
    Page* pageFor(const Run& run) const;
    void showFinding(const Finding& finding);

    void showComparison();
    void showEntry();
    void showCurrent();
    void showScriptTab(bool shown);
    void showPage();

    void showBusy();

    Workspace m_workspace;
    RunLibrary& m_library = m_workspace.library();
    /// The path of the layer that is selected on every page.
    std::string m_selectedLayer;
    /// The user has said what is to become of the running scripts.
    bool m_mayClose = false;

    QAction* m_open = nullptr;
    QAction* m_openSample = nullptr;
    QAction* m_record = nullptr;
    QAction* m_addHost = nullptr;
    QAction* m_openOnHost = nullptr;
    QAction* m_selfCheck = nullptr;
    QAction* m_openByName = nullptr;
    QAction* m_calibrate = nullptr;
    QAction* m_run = nullptr;
    QAction* m_train = nullptr;
    QAction* m_forecast = nullptr;
    QAction* m_stop = nullptr;
    QAction* m_exportCsv = nullptr;
    QAction* m_exportReport = nullptr;
    QAction* m_saveRun = nullptr;
    QAction* m_rename = nullptr;
    QAction* m_close = nullptr;
    QAction* m_restore = nullptr;
    CompareActions* m_compare = nullptr;

    RunToolbar* m_toolbar = nullptr;
    RunList* m_runList = nullptr;
    FindingList* m_findings = nullptr;
    QWidget* m_sidebar = nullptr;
    HeadlineBar* m_headlines = nullptr;
    SourceBar* m_source = nullptr;
    WorkspaceNotices* m_notices = nullptr;
    QStackedWidget* m_pages = nullptr;
    StartPage* m_startPage = nullptr;
    QTabWidget* m_tabs = nullptr;
    LayersPage* m_layersPage = nullptr;
    MemoryPage* m_memoryPage = nullptr;
    ComparePage* m_comparePage = nullptr;
    FitPage* m_fitPage = nullptr;
    ScriptPage* m_scriptPage = nullptr;
    JobStatus* m_jobStatus = nullptr;
};

} // namespace layerscope
