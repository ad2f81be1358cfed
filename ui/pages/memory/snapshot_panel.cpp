#include "ui/pages/memory/snapshot_panel.h"

#include "core/base/units.h"
#include "core/report/charts/memory_charts.h"
#include "core/report/sections/snapshot.h"
#include "core/report/tables/table.h"
#include "ui/charts/chart_panel.h"
#include "ui/style/qt_text.h"
#include "ui/style/theme.h"
#include "ui/widgets/elided_label.h"
#include "ui/widgets/remembered_splitter.h"
#include "ui/widgets/share_bar.h"
#include "ui/widgets/table_view.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QLabel>
#include <QPlainTextEdit>
#include <QSplitter>

namespace layerscope {

SnapshotPanel::SnapshotPanel(QWidget* parent)
    : QWidget(parent), m_chart(new ChartPanel("snapshot", true)), m_byTime(new QCheckBox(tr("By time"))),
      m_momentLabel(plainLabel()), m_fragmentation(new ShareBar),
      m_lines(new TableView("liveLines", tr("What is alive"))), m_stack(new QPlainTextEdit) {
    m_byTime->setObjectName("byTime");
    m_chart->addControl(new ElidedLabel(tr("Click the chart to see what is alive at that moment.")));
    m_chart->addControl(m_byTime);
    m_chart->addCommand(tr("Go to Peak"), {}, "Peak", [this] { goTo(m_peakMoment); });
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->addWidget(
        rememberedSplitter("snapshotAndLines", Qt::Vertical, {m_chart, 300, true}, {makeMomentPane(), 300, true}));

    connect(m_chart->view(), &ChartView::itemClicked, this, &SnapshotPanel::goTo);
    connect(m_lines->selectionModel(), &QItemSelectionModel::currentRowChanged, this, &SnapshotPanel::showStack);
    connect(m_byTime, &QCheckBox::clicked, this, &SnapshotPanel::drawChart);
}

QWidget* SnapshotPanel::makeMomentPane() {
    m_momentLabel->setObjectName("moment");
    m_momentLabel->setWordWrap(true);
    m_fragmentation->setObjectName("fragmentation");
    m_stack->setObjectName("stack");
    m_stack->setAccessibleName(tr("Stack"));
    m_stack->setReadOnly(true);
    m_stack->setAcceptDrops(false);
    m_stack->setLineWrapMode(QPlainTextEdit::NoWrap);
    m_stack->setPlaceholderText(tr("Select a line to see the stack that holds the most of it."));
    auto* pane = new QWidget;
    auto* layout = new QVBoxLayout(pane);
    layout->setContentsMargins(0, 4, 0, 0);
    layout->addWidget(m_momentLabel);
    layout->addWidget(m_fragmentation);
    layout->addWidget(rememberedSplitter("linesAndStack", Qt::Horizontal, {m_lines, 650, true}, {m_stack, 450}), 1);
    return pane;
}

void SnapshotPanel::setRun(std::shared_ptr<const Run> run) {
    m_run = std::move(run);
    m_background.cancel();
    showState({});
    m_snapshot = m_run->snapshot.value_or(SnapshotSection()).contents;
    m_byTime->setVisible(m_snapshot && m_snapshot->devices[0].hasTimes);
    drawChart();
    if (m_snapshot)
        goTo(m_peakMoment);
}

void SnapshotPanel::drawChart() {
    if (!m_snapshot)
        return m_chart->setChart({},
                                 tr("This snapshot was too large to be kept with its peaks.\nOpen its file again."));
    const DeviceMemory& memory = m_snapshot->devices[0];
    MemoryLevels levels = levelsOf(memory);
    m_peakMoment = levels.peakMoment();
    m_chart->setChart(snapshotChart(*m_run, memory, std::move(levels), memory.hasTimes && m_byTime->isChecked()), {});
}

void SnapshotPanel::goTo(std::size_t moment) {
    m_chart->view()->highlight(static_cast<int>(moment));
    m_background.cancel();
    m_background.start([this, moment, snapshot = m_snapshot](const Background::Ticket& ticket) {
        ticket.post([this, moment, state = stateAt(*snapshot, snapshot->devices[0], moment)] {
            showState(state);
            m_momentLabel->setText(
                (moment == m_peakMoment ? tr("At the peak, after %1 events. ") : tr("After %1 events. "))
                    .arg(qtText(groupedText(static_cast<std::int64_t>(moment)))) +
                qtText(fragmentationText(state)));
        });
    });
}

void SnapshotPanel::showState(MemoryState state) {
    m_stack->clear();
    m_momentLabel->clear();
    m_state = std::move(state);
    const Fragmentation& free = m_state.fragmentation;
    m_fragmentation->setShares(
        {{tr("In use"), m_state.reservedBytes - free.strandedBytes - free.emptyBytes, memoryPartColour(0)},
         {tr("Stranded between blocks"), free.strandedBytes, memoryPartColour(3)},
         {tr("Empty segments"), free.emptyBytes, Qt::gray}});
    static const Snapshot none;
    m_lines->showList(liveLinesTable(m_snapshot ? *m_snapshot : none, m_state), {m_snapshot});
}

void SnapshotPanel::showStack() {
    const int row = TableModel::placeOf(m_lines->currentIndex());
    const StackIndex stack = row < 0 ? StackIndex() : m_state.lines.at(row).stack;
    m_stack->setPlainText(stack     ? qtText(stackText(*m_snapshot, stack))
                          : row < 0 ? QString()
                                    : tr("No stack was recorded for these blocks."));
}

Export SnapshotPanel::csvExport() const {
    return csvOf(qtText(m_run->file), "alive", [run = m_run, state = m_state] {
        Table table = liveLinesTable(snapshotOf(*run), state);
        table.addConstant("origin", "snapshot");
        return table;
    });
}

} // namespace layerscope
