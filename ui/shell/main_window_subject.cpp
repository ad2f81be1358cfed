// How the main window keeps its headline, its findings, its toolbar and its page on one subject.
#include "core/base/text.h"
#include "core/report/compare/comparison_summary.h"
#include "core/report/compare/verdict.h"
#include "core/report/comparison_report.h"
#include "core/report/findings.h"
#include "core/report/kinds/names.h"
#include "core/workspace/preferences/preferences.h"
#include "core/workspace/source_lines.h"
#include "ui/pages/compare/compare_page.h"
#include "ui/pages/gpus/gpus_page.h"
#include "ui/pages/layers/layers_page.h"
#include "ui/pages/memory/memory_page.h"
#include "ui/pages/timeline/timeline_page.h"
#include "ui/shell/finding_list.h"
#include "ui/shell/headline_bar.h"
#include "ui/shell/main_window.h"
#include "ui/shell/run_toolbar.h"
#include "ui/shell/source_bar.h"
#include "ui/shell/start_page.h"
#include "ui/shell/workspace_notices.h"
#include "ui/style/qt_text.h"
#include "ui/widgets/labelled_fields.h"

#include <QApplication>
#include <QClipboard>
#include <QProcess>
#include <QScopedValueRollback>
#include <QStackedWidget>
#include <QStatusBar>
#include <QTabWidget>
#include <QTimer>

namespace layerscope {

Page* MainWindow::page() const {
    return qobject_cast<Page*>(m_tabs->currentWidget());
}

Page* MainWindow::pageFor(const Run& run) const {
    switch (run.kind()) {
    case RunKind::Forecast:
        if (run.scriptForecast())
            return m_memoryPage;
        return run.settings.as<ForecastTask>()->standsForRun ? static_cast<Page*>(m_layersPage) : m_gpusPage;
    case RunKind::Serving:
        return m_gpusPage;
    case RunKind::Values:
    case RunKind::Tuning:
        return m_comparePage;
    case RunKind::Script:
    case RunKind::Training:
    case RunKind::Log:
    case RunKind::Snapshot:
        return m_memoryPage;
    default:
        return m_layersPage;
    }
}

void MainWindow::goTo(Page* wanted) {
    const QScopedValueRollback notAsked(m_isTurningPage, true);
    if (wanted == page())
        showPage();
    else
        m_tabs->setCurrentWidget(wanted);
}

void MainWindow::showCurrent() {
    const Entry* entry = m_library.current();
    m_sidebar->setVisible(!m_library.entries().empty());
    m_pages->setCurrentWidget(entry ? static_cast<QWidget*>(m_tabs) : m_startPage);
    const bool runnable = entry && entry->run->runnable();
    m_run->setEnabled(runnable || (entry && scriptOf(*entry->run)));
    m_run->setText(entry && entry->run->script ? tr("&Record Again") : tr("&Run"));
    for (QAction* action : {m_train, m_forecast, m_askForMemory})
        action->setEnabled(runnable);
    m_askForCards->setEnabled(runnable || (entry && forecastsAsScript(*entry->run)));
    for (QAction* action : {m_exportCsv, m_exportReport, m_close})
        action->setEnabled(entry);
    m_saveRun->setEnabled(entry && entry->isRun());
    m_rename->setEnabled(m_saveRun->isEnabled());
    m_restore->setEnabled(m_library.canRestore());
    // Qt reads "[*]" in a title as the place of its mark for unsaved changes.
    setWindowTitle(entry ? qtText(entry->run->subject()).replace("[*]", "[*][*]") : QString());
    if (entry) {
        const QSignalBlocker quiet(m_tabs);
        Page* staying = page()->suits(*entry->run) ? page() : pageFor(*entry->run);
        QList<bool> suiting;
        for (int tab = 0; tab < m_tabs->count(); ++tab)
            suiting << qobject_cast<Page*>(m_tabs->widget(tab))->suits(*entry->run);
        showTabs(*m_tabs, suiting);
        m_tabs->setCurrentWidget(staying);
        m_toolbar->follow(*entry);
    }
    showPage();
}

void MainWindow::showEntry() {
    const Entry* entry = m_library.current();
    m_toolbar->showEntry(entry);
    showOutdated();
    if (!entry || m_keepsPage || m_source->isAncestorOf(focusWidget()))
        return;
    if (std::exchange(m_asksForCardsNext, false) && entry->run->runnable()) {
        m_toolbar->chooseTask(RunToolbar::Task::Training);
        return QTimer::singleShot(0, m_askForCards, &QAction::trigger); // after its dry run has been ordered
    }
    goTo(pageFor(*entry->run));
    page()->setFocus();
}

void MainWindow::showPage() {
    const Entry* entry = m_library.current();
    m_headlines->setVisible(entry);
    m_findings->setVisible(entry);
    m_source->showEntry(entry);
    if (entry && page()->suits(*entry->run)) {
        const std::string selected = m_selectedLayer;
        page()->showEntries(m_library);
        if (!selected.empty())
            page()->selectLayer(selected);
    }
    showSubject();
    showOutdated();
}

std::shared_ptr<const Comparison> MainWindow::shownComparison() const {
    return m_library.current() && page() == m_comparePage ? m_comparePage->comparison() : nullptr;
}

void MainWindow::showSubject() {
    const auto comparison = shownComparison();
    const ReportOptions options{.sourceLine = sourceLineOf};
    m_notices->setComparisonNotes(comparison ? std::optional(comparisonCaveats(*comparison)) : std::nullopt);
    if (comparison) {
        const auto labels = runLabels(comparison->runs);
        const std::string subject = comparison->runs[0]->subject();
        const QString title =
            qtText(dotted({labels[0].starts_with(subject) ? "" : subject, join(labels, " against ")}));
        m_headlines->setFigures(title, title, verdictFigures(*comparison));
        m_findings->showFindingsOf(comparison->runs, [=] { return findingsOf(*comparison, options); });
    } else if (const Entry* entry = m_library.current()) {
        const Run& run = *entry->run;
        m_headlines->setFigures(qtText(dotted({run.label.name, run.subject(), conditionsText(run)})),
                                qtText(run.file + "\n" + conditionsText(run)), kindOf(run)->headlines());
        m_findings->showFindingsOf({entry->shown()},
                                   [options, shown = entry->shown()] { return findingsOf(*shown, options); });
    }
}

void MainWindow::showOutdated() {
    const bool isOnItsWay = m_workspace.workingOnCurrent() && !m_toolbar->differsFromAsked();
    m_headlines->setOutdated(m_toolbar->differsFromEntry() && !isOnItsWay);
}

Page* MainWindow::pageOf(const Finding& finding) const {
    using Place = Finding::Place;
    const std::map<Place, Page*> pages{{Place::None, nullptr},           {Place::Layer, m_layersPage},
                                       {Place::Operators, m_layersPage}, {Place::Memory, m_memoryPage},
                                       {Place::Gpus, m_gpusPage},        {Place::Timeline, m_timelinePage},
                                       {Place::Values, m_comparePage},   {Place::Norms, m_memoryPage}};
    Page* own = pages.at(finding.place);
    if (shownComparison())
        return finding.place == Place::Layer || finding.place == Place::Memory || finding.place == Place::Values
                   ? m_comparePage
                   : nullptr;
    return own && m_library.current() && own->suits(*m_library.current()->run) ? own : nullptr;
}

QString MainWindow::buttonFor(const Finding& finding) const {
    if (finding.trial)
        return qtText(finding.trial->title);
    if (finding.remedy != Remedy::None && !shownComparison())
        return m_notices->buttonFor(finding.remedy);
    // In the order of Finding::Place.
    const QStringList titles{{},
                             tr("Show Layer"),
                             tr("Show Operators"),
                             tr("Show Chart"),
                             finding.code.find("card") == std::string::npos ? tr("Show Forecast")
                                                                            : tr("Show All Cards"),
                             tr("Show Timeline"),
                             finding.code == "cure" ? tr("Show the Python") : tr("Show Errors"),
                             tr("Show Norms")};
    return pageOf(finding) ? titles.at(static_cast<int>(finding.place)) : QString();
}

void MainWindow::followFinding(const Finding& finding) {
    if (finding.trial)
        return start(finding.trial->settings);
    if (finding.remedy != Remedy::None && !shownComparison())
        return m_notices->apply(finding.remedy);
    Page* wanted = pageOf(finding);
    if (wanted && wanted == m_comparePage) {
        using Subject = ComparisonVerdict::Subject;
        const bool isOfValues = finding.place == Finding::Place::Values || finding.code == "culprit";
        goTo(wanted);
        m_comparePage->showView(isOfValues ? Subject::Values : finding.layer ? Subject::Layers : Subject::Memory);
    } else if (wanted) {
        finding.code.find("card") == std::string::npos ? m_gpusPage->showOwnCard() : m_gpusPage->showAllCards();
        goTo(wanted);
    }
    if (finding.layer)
        page()->selectLayer(m_selectedLayer = *finding.layer);
    if (finding.place == Finding::Place::Norms)
        m_memoryPage->showNorms();
    if (finding.place == Finding::Place::Operators)
        m_layersPage->showOperators();
}

void MainWindow::openInEditor(const QString& path, int line) {
    QStringList command = editorCommand(path, line);
    if (!command.isEmpty() && QProcess::startDetached(command.first(), command.mid(1)))
        return;
    QApplication::clipboard()->setText(path + ':' + QString::number(line));
    statusBar()->showMessage(
        tr("No editor could be started, so the place has been copied. Name your editor in VISUAL."),
        messageMilliseconds);
}

void MainWindow::returnToPlace() {
    if (m_library.current() || m_workspace.working() || !m_library.returnToPlace())
        return;
    Page* last = m_tabs->findChild<Page*>(preferences::currentPage.get());
    if (last && last->suits(*m_library.current()->run))
        goTo(last);
}

} // namespace layerscope
