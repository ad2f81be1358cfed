#include "ui/pages/compare/tuning_panel.h"

#include "core/report/charts/tuning_chart.h"
#include "core/report/sections/tuning.h"
#include "ui/charts/chart_panel.h"
#include "ui/pages/compare/code_view.h"
#include "ui/style/qt_text.h"
#include "ui/style/theme.h"
#include "ui/widgets/elided_label.h"
#include "ui/widgets/labelled_fields.h"
#include "ui/widgets/remembered_splitter.h"
#include "ui/widgets/table_view.h"

namespace layerscope {

TuningPanel::TuningPanel(QWidget* parent)
    : QWidget(parent), m_verdict(plainLabel()), m_trials(new TableView("trials", tr("Trials"))),
      m_chart(new ChartPanel("trialsChart", false)), m_details(plainTabs("tuningDetails")),
      m_code(new CodeView("tuned", tr("These lines apply the best."))),
      m_layers(new TableView("layerGains", tr("Each layer's gain"))),
      m_batches(new TableView("tunedBatches", tr("Batch sizes"))) {
    m_verdict->setObjectName("tuningVerdict");
    m_verdict->setWordWrap(true);
    m_verdict->setFont(scaledFont(font(), 1.3, QFont::DemiBold));
    m_verdict->setTextInteractionFlags(Qt::TextSelectableByMouse);
    m_layers->setTextElideMode(Qt::ElideLeft);
    m_details->addTab(m_code, tr("Code"));
    m_details->addTab(m_layers, tr("Layers"));
    m_details->addTab(m_batches, tr("Batch size"));
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 6, 0, 0);
    layout->setSpacing(4);
    layout->addWidget(m_verdict);
    layout->addWidget(m_trials);
    layout->addWidget(rememberedSplitter("trialsAndCode", Qt::Horizontal, {m_chart, 500, true}, {m_details, 500, true}),
                      1);
    connect(m_chart->view(), &ChartView::itemClicked, this,
            [this](int place) { m_trials->setCurrentIndex(m_trials->rows().indexOf(place)); });
}

void TuningPanel::setRun(const std::shared_ptr<const Run>& run) {
    if (std::exchange(m_run, run) == run)
        return;
    const Tuning& tuning = run->tuning.value();
    m_verdict->setText(qtText(tuningFindings(tuning).at(0).title));
    const Table trials = forPeople(trialsTable(tuning));
    const auto data = [trials](int row, int column, int role) -> QVariant {
        if (row >= 0 && role == Qt::ToolTipRole && trials.columns[column].unit == Unit::Text)
            return toolTipText(qtText(trials.columns[column].text(row)));
        if (row < 0 && role == Qt::ToolTipRole && trials.columns[column].key == "setup_seconds")
            return toolTipText(tr("What it costs once: applying it, and the first call, which compiles"));
        return {};
    };
    m_trials->showList(trials, {.data = data}, static_cast<int>(trials.columns.size()) - 1);
    m_trials->fitRows(9);
    m_chart->setChart(tuningChart(*run),
                      tuning.isFinished ? tr("No change could be timed.") : tr("The first trial is running…"));
    m_code->setCode(tuning.code);
    int tab = 0;
    for (const auto& [view, section] :
         {std::pair(m_layers, layerGainsSection(tuning)), {m_batches, tunedBatchesSection(tuning)}}) {
        view->showList(section.table);
        m_details->setTabToolTip(++tab, toolTipText(qtText(section.paragraphs.at(0)).chopped(1)));
        m_details->setTabVisible(tab, section.table.rows > 0);
    }
}

} // namespace layerscope
