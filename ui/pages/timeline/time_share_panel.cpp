#include "ui/pages/timeline/time_share_panel.h"

#include "core/report/trace_report.h"
#include "ui/pages/timeline/timeline_painter.h"
#include "ui/style/qt_text.h"
#include "ui/widgets/share_bar.h"

#include <QGridLayout>
#include <QHeaderView>
#include <QLabel>
#include <QTableWidget>

namespace layerscope {

TimeSharePanel::TimeSharePanel(QWidget* parent)
    : QWidget(parent), m_title(plainLabel()), m_bar(new ShareBar), m_idle(plainLabel()), m_ranks(new QTableWidget) {
    m_bar->setObjectName("timeShares");
    m_bar->setUnit(Unit::Milliseconds);
    m_idle->setObjectName("idleCauses");
    m_idle->setWordWrap(true);
    m_ranks->setObjectName("ranks");
    m_ranks->setToolTip(tr("Double-click a rank to open it"));
    m_ranks->setEditTriggers(QAbstractItemView::NoEditTriggers);
    m_ranks->setSelectionBehavior(QAbstractItemView::SelectRows);
    m_ranks->verticalHeader()->hide();
    m_ranks->verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 4);
    m_ranks->horizontalHeader()->setSectionResizeMode(QHeaderView::Stretch);
    auto* layout = new QGridLayout(this);
    layout->setContentsMargins(4, 0, 4, 0);
    layout->setVerticalSpacing(2);
    layout->addWidget(m_title, 0, 0, Qt::AlignTop);
    layout->addWidget(m_bar, 0, 1);
    layout->addWidget(m_idle, 1, 0, 1, 2);
    layout->addWidget(m_ranks, 2, 0, 1, 2);
    layout->setColumnStretch(1, 1);
    connect(m_ranks, &QTableWidget::cellActivated, this,
            [this](int row) { emit rankChosen(m_ranks->item(row, 1)->text().toStdString()); });
}

void TimeSharePanel::setRun(const Run& run) {
    setVisible(run.trace && run.trace->shares);
    if (!run.trace || !run.trace->shares)
        return;
    constexpr double nanosecondsInOne = 1e6;
    const TimeShares& shares = *run.trace->shares;
    std::vector<ShareBar::Share> parts;
    for (const TimePart& part : timeParts) {
        constexpr std::array kinds{SpanKind::Kernel, SpanKind::Communication, SpanKind::Copy};
        const QColor colour = parts.size() < kinds.size() ? gpuWorkColour(kinds.at(parts.size())) : QColor(Qt::gray);
        parts.push_back({qtText(part.title), std::llround(shares.*part.milliseconds * nanosecondsInOne), colour});
    }
    m_bar->setShares(std::move(parts));
    m_title->setText(run.range              ? tr("Wall time of the range")
                     : run.trace->steps > 0 ? tr("Wall time of a step")
                                            : tr("Wall time of the trace"));
    m_idle->setText(qtText(idleText(shares)));
    showRanks(*run.trace);
}

void TimeSharePanel::showRanks(const TraceSummary& trace) {
    constexpr int mostInSight = 4;
    const auto lines = rankLines(trace);
    const int count = static_cast<int>(trace.ranks.size());
    m_ranks->setVisible(count > 0);
    m_ranks->setRowCount(count);
    m_ranks->setColumnCount(static_cast<int>(lines[0].size()));
    for (int column = 0; column < m_ranks->columnCount(); ++column) {
        m_ranks->setHorizontalHeaderItem(column, new QTableWidgetItem(qtText(lines[0][column])));
        for (int row = 0; row < count; ++row) {
            auto* item = new QTableWidgetItem(qtText(lines[row + 1][column]));
            item->setTextAlignment(Qt::AlignCenter);
            m_ranks->setItem(row, column, item);
        }
    }
    m_ranks->setFixedHeight(m_ranks->horizontalHeader()->sizeHint().height() +
                            std::min(count, mostInSight) * m_ranks->verticalHeader()->defaultSectionSize() + 4);
}

} // namespace layerscope
