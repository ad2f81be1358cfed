#include "ui/pages/compare/layer_bars_panel.h"

#include "core/base/text.h"
#include "ui/charts/chart_panel.h"

namespace layerscope {

LayerBarsPanel::LayerBarsPanel(QWidget* parent)
    : QWidget(parent), m_costs(new ChartPanel("pairedBars", true)), m_speedups(new ChartPanel("speedups", false)),
      m_scroll(new QScrollBar(Qt::Vertical)) {
    m_scroll->setObjectName("layerScroll");
    m_scroll->setAccessibleName(tr("Layers in the charts"));
    m_scroll->setFocusPolicy(Qt::StrongFocus);
    ChartView* costs = m_costs->view();
    m_costs->addCommand(tr("Show All Layers"), {}, "All", [this, costs] {
        costs->yAxis->setRange(-0.5, static_cast<double>(m_shown->layers.size()));
        costs->replot();
    });
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins(0, 4, 0, 0);
    for (ChartPanel* panel : {m_costs, m_speedups}) {
        layout->addWidget(panel, 1);
        connect(panel->view()->yAxis, qOverload<const QCPRange&>(&QCPAxis::rangeChanged), this,
                [this, panel] { follow(panel); });
        connect(panel->view(), &ChartView::itemClicked, this,
                [this](int layer) { emit layerSelected(m_shown->layers.at(layer).path); });
    }
    layout->addWidget(m_scroll);
    connect(m_scroll, &QScrollBar::valueChanged, this, [costs](int first) {
        costs->yAxis->setRange(first - 0.5, costs->yAxis->range().size(), Qt::AlignLeft);
        costs->replot(QCustomPlot::rpQueuedReplot);
    });
}

void LayerBarsPanel::follow(const ChartPanel* leader) {
    if (leader->view()->chart().empty())
        return;
    const QCPRange range = leader->view()->yAxis->range();
    const QSignalBlocker quiet(m_scroll);
    m_scroll->setRange(0, qRound(static_cast<double>(m_shown->layers.size()) - range.size()));
    m_scroll->setPageStep(qRound(range.size()));
    m_scroll->setValue(qRound(range.lower + 0.5));
    ChartView* other = (leader == m_costs ? m_speedups : m_costs)->view();
    const QSignalBlocker noEcho(other->yAxis);
    other->yAxis->setRange(range);
    other->replot(QCustomPlot::rpQueuedReplot);
}

void LayerBarsPanel::setComparison(std::shared_ptr<const ShownComparison> shown) {
    m_shown = std::move(shown);
    m_speedups->setChart(
        layerSpeedupChart(m_shown->charted, m_shown->layers),
        tr("A speed-up needs a layer that was timed on like\nwork in the baseline and in another run."));
    m_costs->setChart(layerCostChart(m_shown->charted, m_shown->layers, *m_shown->cost),
                      tr("These runs have no such figure for their layers."));
    follow(m_costs); // the number of layers may change while the range does not
}

void LayerBarsPanel::selectLayer(const std::string& path) {
    const auto& layers = m_shown->layers;
    const auto holder = std::find_if(layers.begin(), layers.end(), [&](const ComparedLayer& layer) {
        return !path.empty() && (layer.ownPart ? layer.path == path : isWithin(path, layer.path));
    });
    for (const ChartPanel* panel : {m_costs, m_speedups})
        panel->view()->highlight(holder == layers.end() ? -1 : static_cast<int>(holder - layers.begin()));
}

} // namespace layerscope
