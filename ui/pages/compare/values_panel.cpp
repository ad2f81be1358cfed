#include "ui/pages/compare/values_panel.h"

#include "core/report/charts/value_charts.h"
#include "ui/charts/chart_panel.h"
#include "ui/pages/compare/code_view.h"
#include "ui/widgets/remembered_splitter.h"

namespace layerscope {

ValuesPanel::ValuesPanel(const QString& name, QWidget* parent)
    : QWidget(parent), m_chart(new ChartPanel(name, false)),
      m_cure(new CodeView(name, tr("These lines keep the harmful layers in float32."))) {
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 4, 0, 0);
    layout->addWidget(rememberedSplitter("errorsAndCure", Qt::Horizontal, {m_chart, 620, true}, {m_cure, 380, true}));

    connect(m_chart->view(), &ChartView::itemClicked, this,
            [this](int row) { emit layerSelected(m_run->layers.at(row).path); });
}

void ValuesPanel::setRun(std::shared_ptr<const Run> run, const QString& whyEmpty) {
    if (run && run == m_run)
        return;
    m_run = std::move(run);
    const ValueCheck check = m_run ? m_run->values.value() : ValueCheck();
    m_chart->setChart(m_run ? errorChart(m_run) : Chart(), !m_run ? whyEmpty
                                                           : check.isFinished
                                                               ? tr("No layer has any error.")
                                                               : tr("The layers have not been compared yet."));
    m_cure->setCode(check.cure.value_or(Cure()).code);
    m_cure->setVisible(!check.cure.value_or(Cure()).code.empty());
}

void ValuesPanel::selectLayer(const std::string& path) {
    if (m_run)
        m_chart->view()->highlight(path.empty() ? -1 : m_run->layerAt(path).place());
}

} // namespace layerscope
