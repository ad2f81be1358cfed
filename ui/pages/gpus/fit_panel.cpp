#include "ui/pages/gpus/fit_panel.h"

#include "core/report/charts/memory_charts.h"
#include "core/report/sections/forecast.h"
#include "core/report/sections/left_out.h"
#include "core/report/sections/serving.h"
#include "ui/charts/chart_panel.h"
#include "ui/style/qt_text.h"
#include "ui/style/theme.h"
#include "ui/widgets/remembered_splitter.h"
#include "ui/widgets/share_bar.h"
#include "ui/widgets/table_view.h"

#include <QBoxLayout>
#include <QLabel>
#include <QShortcut>

namespace layerscope {
namespace {

/// Only its own Python can run a live module again.
bool canForecastAgain(const Run& run) {
    return !run.model || run.model->kind != FileKind::Lent;
}

} // namespace

FitPanel::FitPanel(QWidget* parent)
    : QWidget(parent), m_verdict(plainLabel()), m_details(plainLabel()), m_parts(new ShareBar),
      m_chart(new ChartPanel("fitChart", true)), m_answers(new TableView("answers", tr("What would fit"))),
      m_alternatives(new TableView("alternatives", tr("What each change would save"))),
      m_hint(plainLabel(tr("Click a change to apply it."))), m_leftOut(plainLabel()) {
    m_verdict->setObjectName("verdict");
    m_verdict->setFont(scaledFont(font(), 1.3, QFont::DemiBold));
    m_details->setObjectName("forecastDetails");
    for (QLabel* label : {m_verdict, m_details, m_leftOut}) {
        label->setWordWrap(true);
        label->setTextInteractionFlags(Qt::TextSelectableByMouse);
    }
    m_parts->setObjectName("forecastParts");
    m_leftOut->setObjectName("leftOut");
    m_leftOut->setFont(scaledFont(font(), 0.92));
    for (QLabel* label : {m_hint, m_leftOut})
        label->setForegroundRole(QPalette::PlaceholderText);
    auto* tables = new QWidget;
    auto* column = new QVBoxLayout(tables);
    column->setContentsMargins({});
    column->setSpacing(3);
    column->addWidget(m_answers);
    column->addWidget(m_alternatives);
    column->addWidget(m_hint);

    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 4, 0, 0);
    layout->setSpacing(4);
    layout->addWidget(m_verdict);
    layout->addWidget(m_details);
    layout->addWidget(m_parts);
    layout->addWidget(
        rememberedSplitter("fitChartAndChanges", Qt::Horizontal, {m_chart, 480, true}, {tables, 520, true}), 1);
    layout->addWidget(m_leftOut);
    applyOnClick(m_answers, &Forecast::combinations);
    applyOnClick(m_alternatives, &Forecast::alternatives);
}

void FitPanel::applyOnClick(TableView* table, std::vector<Alternative> Forecast::*changes) {
    const auto apply = [this, changes](const QModelIndex& index) {
        if (!canForecastAgain(*m_run))
            return;
        const std::vector<Alternative>& all = m_run->forecast.value().*changes;
        if (const int place = TableModel::placeOf(index); place >= 0 && place < std::ssize(all)) {
            if (const auto settings = withChange(m_run->settings, all[place]))
                emit changeChosen(*settings);
        }
    };
    connect(table, &QTreeView::clicked, this, apply);
    connect(new QShortcut(Qt::Key_Return, table, nullptr, nullptr, Qt::WidgetShortcut), &QShortcut::activated, this,
            [table, apply] { apply(table->currentIndex()); });
}

void FitPanel::setEntry(const Entry& entry) {
    m_run = entry.run;
    const Run& run = *m_run;
    m_verdict->setText(qtText(verdictText(run)));
    m_details->setText(qtText(largestBatchText(run) + " " + speedText(run)).trimmed());
    m_details->setVisible(!m_details->text().isEmpty());
    m_leftOut->setText(qtText(leftOutText(run)));
    showParts(run);
    m_chart->setChart(fitChart(run, run.forecast.value(), colourOf(entry)),
                      tr("The weights leave no room for a cache."));
    showTables(run);
}

void FitPanel::showParts(const Run& run) {
    std::vector<ShareBar::Share> shares;
    for (const auto& part : partsOnCard(run)) {
        const std::size_t place = shares.size();
        shares.push_back({qtText(part.title), part.bytes,
                          place < memoryParts().size() && part.key != "context_bytes"
                              ? memoryPartColour(place)
                              : QColor(part.key == "cached_bytes" ? 0xB0B0B0 : 0x6A6A6A)});
    }
    if (const auto margin = run.forecast->marginBytes; margin && !run.forecast->serving)
        shares.push_back({tr("To spare"), *margin, QColor(0x80, 0x80, 0x80, 0x30)});
    m_parts->setCaption(run.forecast->serving ? QString() : tr("At the peak:"));
    m_parts->setShares(std::move(shares), run.card() ? std::optional(run.card()->bytes) : std::nullopt);
}

void FitPanel::showTables(const Run& run) {
    m_answers->showList(run.forecast->serving ? servingFiguresTable(run) : combinationsTable(run));
    m_alternatives->showList(alternativesTable(run));
    const bool takesClicks = !run.forecast->serving && canForecastAgain(run);
    for (TableView* table : {m_answers, m_alternatives}) {
        table->setVisible(table->rows().rowCount() > 0);
        table->viewport()->setCursor(takesClicks ? Qt::PointingHandCursor : Qt::ArrowCursor);
    }
    m_hint->setVisible(takesClicks);
    m_answers->parentWidget()->setVisible(!m_answers->isHidden() || !m_alternatives->isHidden());
}

} // namespace layerscope
