#include "ui/pages/compare/layer_bars_panel.h"

#include "core/base/text.h"
#include "ui/charts/chart_panel.h"
#include "ui/charts/layer_bar_chart.h"
#include "ui/style/qt_text.h"

namespace layerscope {
namespace {

/// Half of its spread each way, or to the ends of a forecast's range.
QCPErrorBarsData errorOf(double value, const std::optional<double>& spread, const std::optional<Interval>& range) {
    return range ? QCPErrorBarsData(value - range->low, range->high - value) : QCPErrorBarsData(spread.value_or(0) / 2);
}

LayerBarChart::Series costSeries(const ShownComparison& shown, std::size_t run) {
    LayerBarChart::Series series{shown.labels.at(static_cast<qsizetype>(run)),
                                 shown.colours.at(static_cast<qsizetype>(run))};
    for (const auto& layer : shown.layers) {
        auto& bar = series.bars.emplace_back();
        const auto value = figureIn(layer, *shown.cost, run);
        if (!value)
            continue;
        const bool timed = shown.cost->key == "time_ms";
        bar = {.value = *value,
               .error = timed ? errorOf(*value, layer.rows[run]->time->spread, layer.rows[run]->time->range)
                              : QCPErrorBarsData(0),
               .text = qtText(timed ? durationText(layer.rows[run]->time) : quantityText(*value, shown.cost->unit))};
    }
    series.hatched = shown.runs()[run]->forecast.has_value();
    return series;
}

LayerBarChart::Series speedupSeries(const ShownComparison& shown, std::size_t run) {
    LayerBarChart::Series series{shown.labels.at(static_cast<qsizetype>(run)),
                                 shown.colours.at(static_cast<qsizetype>(run))};
    for (const auto& layer : shown.layers) {
        auto& bar = series.bars.emplace_back();
        if (const auto speedup = layer.speedup(run))
            bar = {speedup->ratio, errorOf(speedup->ratio, speedup->spread, speedup->range), speedup->withinNoise,
                   qtText(speedupText(speedup))};
    }
    series.hatched = shown.runs()[run]->forecast || shown.runs()[0]->forecast;
    return series;
}

bool hasBars(const LayerBarChart::Content& content) {
    return std::any_of(content.series.begin(), content.series.end(), [](const auto& series) {
        return std::any_of(series.bars.begin(), series.bars.end(), [](const auto& bar) { return bar.has_value(); });
    });
}

LayerBarChart* namedChart(const char* name, const QString& accessibleName) {
    auto* chart = new LayerBarChart;
    chart->setObjectName(name);
    chart->setAccessibleName(accessibleName);
    return chart;
}

} // namespace

LayerBarsPanel::LayerBarsPanel(QWidget* parent)
    : QWidget(parent), m_costs(namedChart("pairedBars", tr("Cost of each layer"))),
      m_speedups(namedChart("speedups", tr("Speed-up of each layer"))),
      m_costPanel(new ChartPanel(m_costs, Qt::Horizontal, true)),
      m_speedupPanel(new ChartPanel(m_speedups, Qt::Horizontal, false)), m_scroll(new QScrollBar(Qt::Vertical)) {
    m_scroll->setObjectName("layerScroll");
    m_scroll->setAccessibleName(tr("Layers in the charts"));
    m_scroll->setFocusPolicy(Qt::StrongFocus);
    m_costPanel->addButton(tr("Show All"), {}, "All", [this] {
        m_costs->yAxis->setRange(-0.5, static_cast<double>(m_shown->layers.size()));
        m_costs->replot();
    });
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins(0, 4, 0, 0);
    layout->addWidget(m_costPanel, 1);
    layout->addWidget(m_speedupPanel, 1);
    layout->addWidget(m_scroll);
    scrollTogether();
}

void LayerBarsPanel::scrollTogether() {
    for (LayerBarChart* chart : {m_costs, m_speedups}) {
        LayerBarChart* other = chart == m_costs ? m_speedups : m_costs;
        connect(chart->yAxis, qOverload<const QCPRange&>(&QCPAxis::rangeChanged), this, [=, this] {
            if (!m_shown || !chart->yAxis->visible())
                return;
            const QCPRange range = chart->yAxis->range();
            const QSignalBlocker quiet(m_scroll);
            m_scroll->setRange(0, qRound(static_cast<double>(m_shown->layers.size()) - range.size()));
            m_scroll->setPageStep(qRound(range.size()));
            m_scroll->setValue(qRound(range.lower + 0.5));
            const QSignalBlocker noEcho(other->yAxis);
            other->yAxis->setRange(range);
            other->replot(QCustomPlot::rpQueuedReplot);
        });
        connect(chart, &LayerBarChart::layerClicked, this,
                [this](int layer) { emit layerSelected(m_shown->layers.at(layer).path); });
    }
    connect(m_scroll, &QScrollBar::valueChanged, this, [this](int first) {
        m_costs->yAxis->setRange(first - 0.5, m_costs->yAxis->range().size(), Qt::AlignLeft);
        m_costs->replot(QCustomPlot::rpQueuedReplot);
    });
}

void LayerBarsPanel::setComparison(std::shared_ptr<const ShownComparison> shown) {
    m_shown = std::move(shown);
    LayerBarChart::Content costs{.title = qtText(m_shown->cost->title),
                                 .unit = m_shown->cost->unit,
                                 .whyEmpty = tr("These runs have no such figure for their layers.")};
    LayerBarChart::Content speedups{
        .title = tr("Speed-up over %1").arg(m_shown->labels[0]),
        .unit = Unit::Ratio,
        .whyEmpty = tr("A speed-up needs a layer that was timed on like\nwork in the baseline and in another run.")};
    for (std::size_t run = 0; run < m_shown->runs().size(); ++run) {
        costs.series.push_back(costSeries(*m_shown, run));
        if (run > 0)
            speedups.series.push_back(speedupSeries(*m_shown, run));
    }
    for (const auto& layer : m_shown->layers)
        costs.layers << qtText(layerLabel(layer));
    if (hasBars(speedups))
        speedups.layers = costs.layers;
    if (!hasBars(costs))
        costs.layers.clear();
    const QString file = qtText(m_shown->runs()[0]->file);
    m_costPanel->setSource(file, qtText(m_shown->cost->key), m_shown->caption);
    m_speedupPanel->setSource(file, "speedup", m_shown->caption);
    for (LayerBarChart* chart : {m_costs, m_speedups})
        chart->setBarsPerLayer(static_cast<int>(m_shown->runs().size()));
    m_speedups->setContent(std::move(speedups));
    m_costs->setContent(std::move(costs));
    // The number of layers may change while the range does not.
    emit m_costs->yAxis->rangeChanged(m_costs->yAxis->range());
}

void LayerBarsPanel::selectLayer(const std::string& path) {
    const auto& layers = m_shown->layers;
    const auto holder = std::find_if(layers.begin(), layers.end(), [&](const ComparedLayer& layer) {
        return !path.empty() && (layer.ownPart ? layer.path == path : isWithin(path, layer.path));
    });
    for (LayerBarChart* chart : {m_costs, m_speedups})
        chart->highlight(holder == layers.end() ? -1 : static_cast<int>(holder - layers.begin()));
}

} // namespace layerscope
