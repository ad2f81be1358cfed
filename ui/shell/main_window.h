// The window: lays out the pages, and connects them and the user's commands to the Workspace.
#pragma once

#include "core/workspace/questions.h"
#include "ui/dialogs/save_dialog.h"

#include <QMainWindow>

class QStackedWidget;
class QTabWidget;

namespace layerscope {

struct Comparison;
struct Finding;
class CompareActions;
class ComparePage;
class FindingList;
class GpusPage;
class HeadlineBar;
class JobStatus;
class LayersPage;
class MemoryPage;

class Page;
class RunList;
class RunToolbar;
class SettingsPane;
class SourceBar;
class StartPage;
class TimelinePage;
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
    void askForModelName(bool asksForCards);
    void offerRanks();
    void exportCsv();
    void saveRun();
    void save(Export what);
    void showBusy();

    // These are in main_window_running.cpp.

    /// Does nothing unless the current entry can run. It reports an Error as that entry's.
    void withSettings(const std::function<void(const ChosenSettings&)>& action);
    /// With the toolbar's settings.
    void run(Activity activity);
    /// It goes to the page that will show the result.
    void start(const RunSettings& settings);
    /// The toolbar's, except that a dry run stays one.
    Activity activityAsBefore() const;
    bool mayRunUnasked() const;
    void followSetting();
    void followChoice();
    void chooseCard(const Card& card);
    /// From the current entry's recording, for the toolbar's card and for all others.
    void forecastScript();
    void searchForCard();
    /// A page that the user has gone to gets its answer without a further click.
    void askOncePageIsChosen();
    void ask(Page* asking, const std::function<void(const ChosenSettings&)>& question);
    void askForMemory();
    void askForCards();
    void compareDevices();
    void makeItFaster();
    /// Once a script that is being recorded again has ended.
    void compareWithEarlierRecording();

    // These are in main_window_subject.cpp.

    Page* page() const;
    /// The one that a run opens on.
    Page* pageFor(const Run& run) const;
    /// Unlike a click on its tab, it starts no run.
    void goTo(Page* wanted);
    void showCurrent();
    void showEntry();
    void showPage();
    /// Null unless the subject is a comparison.
    std::shared_ptr<const Comparison> shownComparison() const;
    void showSubject();
    void showOutdated();
    /// Null if no page can show more of it.
    Page* pageOf(const Finding& finding) const;
    QString buttonFor(const Finding& finding) const;
    void followFinding(const Finding& finding);
    void openInEditor(const QString& path, int line);
    void returnToPlace();

    Workspace m_workspace;
    RunLibrary& m_library = m_workspace.library();
    /// The path of the layer that is selected on every page.
    std::string m_selectedLayer;
    /// The user has said what is to become of the running scripts.
    bool m_mayClose = false;
    /// Set while the window turns to a page by itself.
    bool m_isTurningPage = false;
    /// Set while the user goes to another entry in the list, which leaves the page as it is.
    bool m_keepsPage = false;
    /// The model that is being opened is for Which GPU?
    bool m_asksForCardsNext = false;
    /// It is asked once the devices are known.
    std::function<void()> m_waitingQuestion;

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
    QAction* m_askForMemory = nullptr;
    QAction* m_askForCards = nullptr;
    QAction* m_whichGpu = nullptr;
    QAction* m_stop = nullptr;
    QAction* m_exportCsv = nullptr;
    QAction* m_exportReport = nullptr;
    QAction* m_saveRun = nullptr;
    QAction* m_rename = nullptr;
    QAction* m_close = nullptr;
    QAction* m_restore = nullptr;
    CompareActions* m_compare = nullptr;
    /// The recording whose script has been started again, until that has ended.
    EntryId m_recordedAgain;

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
    GpusPage* m_gpusPage = nullptr;
    TimelinePage* m_timelinePage = nullptr;
    JobStatus* m_jobStatus = nullptr;
};

} // namespace layerscope
