#include "ui/pages/memory/memory_page.h"

#include "core/report/charts/memory_charts.h"
#include "core/report/charts/script_charts.h"
#include "core/report/charts/value_charts.h"
#include "core/report/sections/script.h"
#include "core/workspace/library/script_recording.h"
#include "core/workspace/preferences/card_table.h"
#include "core/workspace/questions.h"
#include "ui/pages/memory/history_panel.h"
#include "ui/pages/memory/output_pane.h"
#include "ui/pages/memory/script_bar.h"
#include "ui/pages/memory/snapshot_panel.h"
#include "ui/pages/page_offer.h"
#include "ui/style/qt_text.h"
#include "ui/widgets/elided_label.h"
#include "ui/widgets/labelled_fields.h"
#include "ui/widgets/remembered_splitter.h"
#include "ui/widgets/table_view.h"

#include <QFile>
#include <QHeaderView>
#include <QRegularExpression>
#include <QScrollBar>
#include <QStackedWidget>
#include <QTabWidget>
#include <QTableView>
#include <QToolButton>
#include <QVBoxLayout>

namespace layerscope {
namespace {

/// A long title keeps only its start and its end, which are where names differ.
QString onTwoLines(const QString& title) {
    constexpr qsizetype line = 16;
    if (title.size() > 2 * line)
        return title.left(line - 1) + "…\n…" + title.right(line - 1);
    static const QRegularExpression gap("[ ._]");
    const auto place = title.lastIndexOf(gap, title.size() * 2 / 3);
    return place > 0 ? title.left(place + 1).trimmed() + '\n' + title.mid(place + 1) : title;
}

} // namespace

MemoryPage::MemoryPage(Workspace& workspace, const QList<QAction*>& offers, QWidget* parent)
    : Page(parent), m_workspace(workspace), m_stack(new QStackedWidget),
      m_offer(new PageOffer("memory", workspace, offers)), m_snapshot(new SnapshotPanel), m_scriptBar(new ScriptBar),
      m_history(new HistoryPanel), m_beside(plainTabs("memoryTables")), m_below(plainTabs("memoryCharts")),
      m_epochs(new TableModel(this)), m_table(new QTableView), m_output(new OutputPane),
      m_ranks(new TableView("scriptRanks", tr("Ranks"))), m_times(new ChartPanel("stepTimes", false)),
      m_loss(new ChartPanel("loss", false)), m_step(new ChartPanel("step", false)),
      m_gradientNorms(new ChartPanel("gradientNorms", false)), m_weightNorms(new ChartPanel("weightNorms", false)) {
    m_table->setObjectName("epochTable");
    m_table->setAccessibleName(tr("Epochs"));
    m_table->setModel(m_epochs);
    m_table->setShowGrid(false);
    m_table->setAlternatingRowColors(true);
    m_table->setTabKeyNavigation(false);
    m_table->setSelectionBehavior(QAbstractItemView::SelectRows);
    m_table->verticalHeader()->hide();
    m_table->verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 7);
    m_table->horizontalHeader()->setHighlightSections(false);
    m_table->horizontalHeader()->setResizeContentsPrecision(50);
    m_stack->addWidget(m_offer);
    m_stack->addWidget(m_charts = makeCharts());
    m_stack->addWidget(m_snapshot);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 6, 0, 0);
    layout->addWidget(m_stack);

    connect(m_step->view(), &ChartView::itemClicked, this, [this](int layer) {
        m_step->view()->highlight(layer);
        emit layerSelected(m_run->layers.at(layer).path);
    });
    connect(m_scriptBar, &ScriptBar::rankChosen, &workspace, &Workspace::choosePart);
    connect(m_scriptBar, &ScriptBar::unitChosen, this, [this] {
        m_run.reset();
        showEntries(m_workspace.library());
    });
}

QWidget* MemoryPage::makeCharts() {
    m_beside->addTab(m_output, tr("Output"));
    m_beside->addTab(m_table, tr("Table"));
    m_beside->addTab(m_ranks, tr("Ranks"));
    m_below->addTab(rememberedSplitter("timesAndLoss", Qt::Horizontal, {m_times, 550, true}, {m_loss, 450, true}),
                    tr("Time and loss"));
    m_below->addTab(m_step, tr("Memory in one step"));
    m_below->addTab(m_gradientNorms, tr("Gradient norms"));
    m_below->addTab(m_weightNorms, tr("Weight norms"));
    connect(m_below, &QTabWidget::currentChanged, this, &MemoryPage::drawNorms);
    m_halves = new QSplitter(Qt::Vertical);
    m_halves->setChildrenCollapsible(false);
    m_halves->addWidget(rememberedSplitter("historyAndTable", Qt::Horizontal, {m_history, 600, true}, {m_beside, 400}));
    m_halves->addWidget(m_below);

    auto* charts = new QWidget;
    auto* layout = new QVBoxLayout(charts);
    layout->setContentsMargins({});
    layout->setSpacing(4);
    layout->addWidget(makeLogBar());
    layout->addWidget(m_scriptBar);
    layout->addWidget(m_halves, 1);
    return charts;
}

QWidget* MemoryPage::makeLogBar() {
    const auto button = [this](const char* name, const QString& text, Remedy about) {
        auto* made = new QToolButton;
        made->setObjectName(name);
        made->setText(text);
        connect(made, &QToolButton::clicked, this, [this, about] { emit logCorrectionRequested(about); });
        return made;
    };
    m_changeFigure = button("changeFigure", tr("Change Figure…"), Remedy::ChooseColumn);
    m_logBar = new QWidget;
    auto* layout = new QHBoxLayout(m_logBar);
    layout->setContentsMargins(4, 0, 0, 0);
    layout->addWidget(
        new ElidedLabel(
            tr("Lines that are added to this log appear here as they are written. Tick another run to overlay it.")),
        1);
    layout->addWidget(m_changeFigure);
    layout->addWidget(button("changeUnit", tr("Change Unit…"), Remedy::ChooseUnit));
    return m_logBar;
}

bool MemoryPage::suits(const Run& run) const {
    return run.runnable() || tellsOfMemory(run);
}

void MemoryPage::showEntries(const RunLibrary& list) {
    const Entry& current = *list.current();
    const bool isNew = std::exchange(m_run, current.run) != current.run;
    if (!tellsOfMemory(*m_run))
        return showOffer();
    m_stack->setCurrentWidget(m_run->snapshot ? m_snapshot : m_charts);
    if (m_run->snapshot)
        return isNew ? m_snapshot->setRun(m_run) : void();
    m_logBar->setVisible(current.followedWith.has_value());
    if (isNew)
        showRun();
    m_history->setEntries(list.entries(), current, m_run->script ? std::optional(m_scriptBar->unit()) : std::nullopt);
}

void MemoryPage::showOffer() {
    m_stack->setCurrentWidget(m_offer);
    if (m_workspace.workingOnCurrent())
        return m_offer->showWaiting(tr("Finding its memory in training…"));
    const Device* gpu = m_workspace.devices().accelerator();
    m_offer->offer(tr("How much GPU memory does it take to train?"),
                   (gpu ? tr("Layerscope trains it for a few epochs on %1, or on the device that you choose.")
                              .arg(qtText(gpu->name))
                        : tr("There is no GPU here, so Layerscope forecasts it for the %1, or for the card that you "
                             "choose under Device.")
                              .arg(cardTitle(usualCard()))) +
                       tr("\nFor your own training, record its script or drop its log."));
}

void MemoryPage::showRun() {
    const Run& run = *m_run;
    const bool isScript = run.kind() == RunKind::Script;
    const bool wasScript = !m_scriptBar->isHidden();
    const QString output = isScript ? qtText(outputPathOf(run.file)) : QString();
    const bool hadOutput = m_beside->isTabVisible(0);
    m_scriptBar->setVisible(isScript);
    showTabs(*m_beside, {QFile::exists(output), true, isScript && run.script->ranks.size() > 1});
    const bool hasNorms = isScript && !run.script->norms.rows.empty();
    showTabs(*m_below, {isScript, true, hasNorms, hasNorms});
    drawNorms();
    if (!hadOutput && m_beside->isTabVisible(0))
        m_beside->setCurrentWidget(m_output);
    if (isScript && !wasScript)
        m_below->setCurrentIndex(0);
    m_output->follow(output);
    if (isScript)
        showScript();
    showTable(run);
    m_changeFigure->setVisible(run.history && run.history->columns.size() > 1);
    m_below->setVisible(run.runnable() || isScript);
    m_step->setChart(stepChart(m_run), isScript ? tr("The script's second step is examined.")
                                                : tr("One step is examined after the first epoch."));
    // Where every epoch is the same, what holds the memory within a step says more.
    if (const bool isFlat = isFlatOverEpochs(run); std::exchange(m_isFlat, isFlat) != isFlat)
        m_halves->setSizes(isFlat ? QList{3800, 6200} : QList{5500, 4500});
}

void MemoryPage::showScript() {
    const Script& script = m_run->script.value();
    m_scriptBar->setRun(m_run);
    const QString whyEmpty =
        script.state == ScriptState::Ended ? tr("No step was recorded.") : tr("Waiting for the first step…");
    m_times->setChart(stepTimeChart(m_run, m_scriptBar->unit()), whyEmpty);
    m_loss->setChart(lossChart(m_run, m_scriptBar->unit()),
                     m_times->view()->chart().empty() ? whyEmpty : tr("No loss could be read."));
    m_ranks->rows().setTable(scriptRanksTable(script));
    m_ranks->setRootIsDecorated(false);
}

/// Only the map that is on show, since it may have a box for each of many layers in each of hundreds of steps.
void MemoryPage::drawNorms() {
    for (ChartPanel* panel : {m_gradientNorms, m_weightNorms}) {
        if (m_run && m_below->currentWidget() == panel)
            panel->setChart(normChart(m_run, panel == m_gradientNorms), tr("No layer has had a gradient yet."));
    }
}

void MemoryPage::showNorms() {
    m_below->setCurrentWidget(m_gradientNorms);
}

View MemoryPage::view() const {
    return !m_run->script ? View::Memory : m_scriptBar->unit() == XUnit::Epoch ? View::Epoch : View::Step;
}

/// As rows arrive the table follows them, unless the user has scrolled up.
void MemoryPage::showTable(const Run& run) {
    QScrollBar* bar = m_table->verticalScrollBar();
    const bool sameFile = std::exchange(m_tabledFile, run.file) == run.file && run.history;
    const bool following = sameFile && bar->value() == bar->maximum();
    const int scrolled = sameFile ? bar->value() : 0;
    const Table table = forPeople(kindOf(run)->memory({view()}, Detail::Full).table);
    const auto header = [table](int row, int column, int role) -> QVariant {
        if (row < 0 && role == Qt::TextAlignmentRole)
            return QVariant::fromValue(Qt::AlignRight | Qt::AlignBottom);
        return row < 0 && role == Qt::DisplayRole ? onTwoLines(qtText(table.columns[column].title)) : QVariant();
    };
    m_epochs->setTable(table, {.source = m_run, .data = header});
    constexpr int mostThatFit = 4;
    m_table->horizontalHeader()->setSectionResizeMode(
        m_epochs->columnCount() <= mostThatFit ? QHeaderView::Stretch : QHeaderView::ResizeToContents);
    if (following)
        m_table->scrollToBottom();
    else
        m_table->scrollTo(m_epochs->index(scrolled, 0), QAbstractItemView::PositionAtTop);
}

void MemoryPage::selectLayer(const std::string& path) {
    m_step->view()->highlight(m_run->layerAt(path).place());
}

std::optional<Export> MemoryPage::csvExport() const {
    if (m_run->snapshot)
        return m_snapshot->csvExport();
    if (!tellsOfMemory(*m_run))
        return std::nullopt;
    if (m_run->script && (m_below->currentWidget() == m_gradientNorms || m_below->currentWidget() == m_weightNorms))
        return csvOf(qtText(m_run->file), "norms", [run = m_run] { return normTable(run->script.value().norms); });
    return csvOf(m_run, view() == View::Memory ? "memory" : view() == View::Epoch ? "epochs" : "steps", {view()});
}

} // namespace layerscope
