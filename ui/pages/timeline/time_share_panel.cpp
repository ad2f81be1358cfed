#include "ui/pages/timeline/time_share_panel.h"

#include "core/report/sections/trace.h"
#include "core/report/tables/table.h"
#include "ui/pages/timeline/timeline_painter.h"
#include "ui/style/qt_text.h"
#include "ui/widgets/share_bar.h"
#include "ui/widgets/table_view.h"

#include <QGridLayout>
#include <QLabel>

namespace layerscope {

TimeSharePanel::TimeSharePanel(QWidget* parent)
    : QWidget(parent), m_title(plainLabel()), m_bar(new ShareBar), m_idle(plainLabel()),
      m_ranks(new TableView("ranks", tr("Ranks"))) {
    m_bar->setObjectName("timeShares");
    m_bar->setUnit(Unit::Milliseconds);
    m_idle->setObjectName("idleCauses");
    m_idle->setWordWrap(true);

    auto* layout = new QGridLayout(this);
    layout->setContentsMargins(4, 0, 4, 0);
    layout->setVerticalSpacing(2);
    layout->addWidget(m_title, 0, 0, Qt::AlignTop);
    layout->addWidget(m_bar, 0, 1);
    layout->addWidget(m_idle, 1, 0, 1, 2);
    layout->addWidget(m_ranks, 2, 0, 1, 2);
    layout->setColumnStretch(1, 1);
    connect(m_ranks, &QTreeView::activated, this, [this](const QModelIndex& index) {
        const Table& ranks = m_ranks->rows().table();
        emit rankChosen(ranks.columns[ranks.placeOf("file")].text(index.row()));
    });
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
    const auto hint = [](int /*row*/, int /*column*/, int role) {
        return role == Qt::ToolTipRole ? tr("Double-click a rank to open it") : QVariant();
    };
    m_ranks->showList(traceRanksTable(*run.trace), {.data = hint}, 1);
    m_ranks->fitRows(4);
    m_ranks->setVisible(!run.trace->ranks.empty());
}

} // namespace layerscope
