#include "ui/pages/layers/icicle_panel.h"

#include "ui/charts/icicle_chart.h"
#include "ui/widgets/cost_choices.h"

#include <QComboBox>
#include <QLabel>

namespace layerscope {

IciclePanel::IciclePanel() : IciclePanel(new IcicleChart) {}

IciclePanel::IciclePanel(IcicleChart* chart)
    : ChartPanel(chart, Qt::Vertical, true), m_cost(new QComboBox), m_chart(chart) {
    m_cost->setObjectName("chartCost");
    m_cost->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    auto* label = new QLabel(tr("Ch&art of"));
    label->setBuddy(m_cost);
    addControl(label);
    addControl(m_cost);
    addButton(tr("Zoom to Layer"), {Qt::CTRL | Qt::Key_Equal}, "Zoom", [this] { m_chart->zoomToHighlighted(); });

    connect(m_chart, &IcicleChart::layerClicked, this, &IciclePanel::layerClicked);
    connect(m_cost, &QComboBox::activated, this, [this] {
        (m_run->trace ? m_chosenForTraces : m_chosen) = m_cost->currentData().toString();
        redraw();
    });
}

void IciclePanel::setRun(std::shared_ptr<const Run> run) {
    m_run = std::move(run);
    listCosts(*m_cost, *m_run);
    if (const QString& chosen = m_run->trace ? m_chosenForTraces : m_chosen; !chosen.isEmpty())
        m_cost->setCurrentIndex(std::max(0, m_cost->findData(chosen)));
    redraw();
}

void IciclePanel::highlightLayer(RowIndex layer) {
    m_chart->highlightLayer(layer);
}

void IciclePanel::redraw() {
    setSource(m_run, m_cost->currentData().toString());
    m_chart->setRun(m_run, column(m_cost->currentData().toString().toStdString()));
}

} // namespace layerscope
