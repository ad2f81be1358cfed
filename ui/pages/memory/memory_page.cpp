#include "ui/pages/memory/memory_page.h"

#include "core/report/charts/memory_charts.h"
#include "core/report/kinds/kind.h"
#include "ui/pages/memory/history_panel.h"
#include "ui/pages/memory/snapshot_panel.h"
#include "ui/style/qt_text.h"
#include "ui/widgets/remembered_splitter.h"
#include "ui/widgets/settings_form.h"
#include "ui/widgets/table_model.h"
#include "ui/widgets/train_bar.h"

#include <QHeaderView>
#include <QLabel>
#include <QRegularExpression>
#include <QScrollBar>
#include <QTableView>
#include <QToolButton>
#include <QVBoxLayout>

namespace layerscope {
namespace {

QString whyNoStep(RunKind kind) {
    switch (kind) {
    case RunKind::Script:
        return MemoryPage::tr("The script's second step is examined.");
    case RunKind::Training:
        return MemoryPage::tr("One step is examined after the first epoch.");
    default:
        return MemoryPage::tr(
            "After training, this shows weights, gradients, optimizer state and activations through one step.");
    }
}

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

MemoryPage::MemoryPage(QAction* train, QWidget* parent)
    : Page(parent), m_trainBar(new TrainBar(train, ForTraining)), m_history(new HistoryPanel),
      m_epochs(new TableModel(this)), m_table(new QTableView), m_step(new ChartPanel("step", Qt::Vertical, false)),
      m_snapshot(new SnapshotPanel) {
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
    m_step->addControl(plainLabel(tr("What takes the\nmemory in one step")));

    auto* beside = rememberedSplitter("historyAndTable", Qt::Horizontal, {m_history, 650, true}, {m_table, 455});
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 6, 0, 0);
    layout->addWidget(m_trainBar);
    layout->addWidget(makeLogBar());
    m_charts = rememberedSplitter("historyAndStep", Qt::Vertical, {beside, 290, true}, {m_step, 210});
    layout->addWidget(m_charts, 1);
    layout->addWidget(m_snapshot, 1);
    m_snapshot->hide();

    connect(m_step->view(), &ChartView::itemClicked, this, [this](int layer) {
        m_step->view()->highlight(layer);
        emit layerSelected(m_run->layers.at(layer).path);
    });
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
        plainLabel(
            tr("Lines that are added to this log appear here as they are written. Tick another run to overlay it.")),
        1);
    layout->addWidget(m_changeFigure);
    layout->addWidget(button("changeUnit", tr("Change Unit…"), Remedy::ChooseUnit));
    return m_logBar;
}

void MemoryPage::showEntries(const RunLibrary& list) {
    const Entry& current = *list.current();
    m_history->setEntries(list.entries(), current);
    m_logBar->setVisible(current.followedWith.has_value());
    if (m_run == current.run)
        return;
    const Run& run = *current.run;
    m_charts->setVisible(!run.snapshot);
    m_snapshot->setVisible(run.snapshot.has_value());
    if (run.snapshot)
        m_snapshot->setRun(current.run);
    m_trainBar->setVisible(run.runnable());
    m_changeFigure->setVisible(run.history && run.history->columns.size() > 1);
    showTable(run);
    m_step->setVisible(run.runnable() || run.kind() == RunKind::Script);
    m_step->setChart(stepChart(current.run), whyNoStep(run.kind()));
    m_run = current.run;
}

/// As rows arrive the table follows them, unless the user has scrolled up.
void MemoryPage::showTable(const Run& run) {
    QScrollBar* bar = m_table->verticalScrollBar();
    const bool sameFile = m_run && m_run->file == run.file;
    const bool following = sameFile && bar->value() == bar->maximum();
    const int scrolled = sameFile ? bar->value() : 0;
    const Table table = forPeople(run.history ? kindOf(run)->memory({}, Detail::Full).table : Table());
    const auto header = [table](int row, int column, int role) -> QVariant {
        if (row < 0 && role == Qt::TextAlignmentRole)
            return QVariant::fromValue(Qt::AlignRight | Qt::AlignBottom);
        return row < 0 && role == Qt::DisplayRole ? onTwoLines(qtText(table.columns[column].title)) : QVariant();
    };
    m_epochs->setTable(table, {.data = header});
    constexpr int mostThatFit = 7;
    m_table->horizontalHeader()->setSectionResizeMode(
        m_epochs->columnCount() <= mostThatFit ? QHeaderView::Stretch : QHeaderView::ResizeToContents);
    m_table->setVisible(m_epochs->rowCount() > 0);
    if (following)
        m_table->scrollToBottom();
    else
        m_table->scrollTo(m_epochs->index(scrolled, 0), QAbstractItemView::PositionAtTop);
}

void MemoryPage::showSettings(const Entry& entry) {
    // A forecast's precision and batch are for its card, and may not suit the device that trains.
    m_trainBar->showSettings(entry.settings.as<ForecastTask>() ? Entry{entry.run} : entry);
}

void MemoryPage::addTraining(RunSettings& settings) const {
    m_trainBar->form().addTo(settings);
}

void MemoryPage::selectLayer(const std::string& path) {
    m_step->view()->highlight(m_run->layerAt(path).place());
}

std::optional<Export> MemoryPage::csvExport() const {
    if (m_run->snapshot)
        return m_snapshot->csvExport();
    if (!m_run->history && !m_run->forecast)
        return std::nullopt;
    return csvOf(m_run, "memory", {m_run->history ? std::optional(View::Memory) : std::nullopt});
}

} // namespace layerscope
