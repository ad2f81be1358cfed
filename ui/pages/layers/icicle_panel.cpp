#include "ui/pages/layers/icicle_panel.h"

#include "core/report/charts/layer_charts.h"
#include "ui/style/qt_text.h"
#include "ui/widgets/cost_choices.h"

#include <QComboBox>
#include <QLabel>

namespace layerscope {

IciclePanel::IciclePanel() : ChartPanel("icicle", true), m_cost(new QComboBox) {
    m_cost->setObjectName("chartCost");
    m_cost->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    auto* label = new QLabel(tr("Ch&art of"));
    label->setBuddy(m_cost);
    addControl(label);
    addControl(m_cost);
    addCommand(tr("Zoom to Layer"), {Qt::CTRL | Qt::Key_Equal}, "Zoom", [this] { view()->zoomToHighlight(); });

    connect(m_cost, &QComboBox::activated, this, [this] {
        chosen() = m_cost->currentData().toString();
        redraw();
    });
}

void IciclePanel::setRun(std::shared_ptr<const Run> run) {
    m_run = std::move(run);
    listCosts(*m_cost, *m_run);
    if (!chosen().isEmpty())
        m_cost->setCurrentIndex(std::max(0, m_cost->findData(chosen())));
    redraw();
}

void IciclePanel::redraw() {
    const Column& cost = column(m_cost->currentData().toString().toStdString());
    setChart(icicleChart(m_run, cost), numberIn(cost.cell(m_run->layers.at(topRow)))
                                           ? tr("%1: none in this model.").arg(qtText(cost.title))
                                           : tr("Run the model to fill this chart."));
}

} // namespace layerscope
