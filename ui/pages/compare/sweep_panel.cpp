#include "ui/pages/compare/sweep_panel.h"

#include "core/base/text.h"
#include "ui/charts/chart_panel.h"
#include "ui/style/qt_text.h"
#include "ui/widgets/labelled_fields.h"

namespace layerscope {

SweepPanel::SweepPanel(QAction* sweep, QWidget* parent)
    : QWidget(parent), m_largest(new QComboBox), m_notes(plainLabel()),
      m_throughput(new ChartPanel("throughput", true)), m_memory(new ChartPanel("sweepMemory", false)) {
    for (int batch = 4; batch <= 1024; batch *= 2)
        m_largest->addItem(QString::number(batch), batch);
    m_largest->setCurrentText("16");
    m_notes->setObjectName("sweepNotes");
    m_notes->setWordWrap(true);
    auto* bar = new QHBoxLayout;
    bar->addWidget(actionButton(sweep));
    addField(*bar, tr("&up to"), m_largest, "largestBatch");
    bar->addWidget(m_notes, 1);
    auto* charts = new QHBoxLayout;
    charts->addWidget(m_throughput, 1);
    charts->addWidget(m_memory, 1);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 4, 0, 0);
    layout->setSpacing(2);
    layout->addLayout(bar);
    layout->addLayout(charts, 1);
}

std::vector<int> SweepPanel::batchSizes() const {
    std::vector<int> sizes;
    for (int batch = 1; batch <= m_largest->currentData().toInt(); batch *= 2)
        sizes.push_back(batch);
    return sizes;
}

void SweepPanel::setComparison(const ShownComparison& shown) {
    const bool swept = std::ranges::any_of(shown.runs(), [](const auto& run) { return !run->sweep.empty(); });
    m_notes->setText(swept ? qtText(join(sweepNotes(shown.runs()), " "))
                           : tr("Each run shows at its own batch size. Sweep to run them again at several."));
    const QString whyEmpty = tr("None of these runs was timed.");
    m_throughput->setChart(throughputChart(shown.charted), whyEmpty);
    m_memory->setChart(batchMemoryChart(shown.charted), whyEmpty);
}

} // namespace layerscope
