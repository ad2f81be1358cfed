#include "ui/charts/layer_bar_chart.h"

#include "ui/style/theme.h"

namespace layerscope {
namespace {

/// Names every layer, or every few where they would overlap.
class NameTicker : public QCPAxisTicker {
public:
    NameTicker(const QCPAxis& axis, QStringList names) : m_axis(axis), m_names(std::move(names)) {}

protected:
    double getTickStep(const QCPRange& range) override {
        const double height = std::max(1, m_axis.parentPlot()->viewport().height() - 70);
        return std::ceil(range.size() * QFontMetrics(m_axis.tickLabelFont()).height() / height);
    }
    int getSubTickCount(double /*step*/) override { return 0; }
    QString getTickLabel(double tick, const QLocale& /*locale*/, QChar /*format*/, int /*precision*/) override {
        return QFontMetrics(m_axis.tickLabelFont())
            .elidedText(m_names.value(qRound(tick)), Qt::ElideLeft, m_axis.parentPlot()->viewport().width() * 2 / 5);
    }

private:
    const QCPAxis& m_axis;
    QStringList m_names;
};

} // namespace

LayerBarChart::LayerBarChart(QWidget* parent) : Chart(parent), m_band(new QCPItemRect(this)) {
    yAxis->setRangeReversed(true);
    yAxis->setTickLength(0);
    yAxis->grid()->setVisible(false);
    yAxis->setLabel(tr("Layer"));
    axisRect()->setRangeDrag(Qt::Vertical);
    axisRect()->setRangeZoom(Qt::Vertical);
    m_band->setLayer("grid");
    m_band->setPen(Qt::NoPen);
    m_band->setVisible(false);
    for (QCPItemPosition* corner : {m_band->topLeft, m_band->bottomRight})
        corner->setTypeX(QCPItemPosition::ptAxisRectRatio);
    connect(yAxis, qOverload<const QCPRange&>(&QCPAxis::rangeChanged), this, [this](const QCPRange& range) {
        yAxis->setRange(range.bounded(-0.5, std::max<double>(1, static_cast<double>(m_content.layers.size())) - 0.5));
    });
    LayerBarChart::applyPalette();
}

void LayerBarChart::setContent(Content content) {
    const bool sameLayers = content.layers == m_content.layers;
    m_content = std::move(content);
    clearPlot();
    setEmptyText(m_content.layers.isEmpty() ? m_content.whyEmpty : QString());
    yAxis->setTicker(QSharedPointer<NameTicker>::create(*yAxis, m_content.layers));
    setAxisUnit(xAxis, m_content.title, m_content.unit);
    for (std::size_t i = 0; !m_content.layers.isEmpty() && i < m_content.series.size(); ++i)
        addSeries(i);
    fitLegend();
    fitValues();
    if (!sameLayers)
        resetZoom();
    replot(rpQueuedReplot);
}

void LayerBarChart::addSeries(std::size_t index) {
    const Series& series = m_content.series[index];
    const double thickness = 0.8 / static_cast<double>(m_content.series.size());
    const double base = m_content.unit == Unit::Ratio ? 1 : 0;
    for (const bool doubtful : {false, true}) {
        QVector<QCPBarsData> data;
        QVector<double> below;
        QVector<double> above;
        for (std::size_t layer = 0; layer < series.bars.size(); ++layer) {
            if (const auto& bar = series.bars[layer]; bar && bar->doubtful == doubtful) {
                data.append({static_cast<double>(layer) - 0.4 + (static_cast<double>(index) + 0.5) * thickness,
                             bar->value - base});
                below.append(std::min(bar->error.errorMinus, 0.9 * bar->value));
                above.append(bar->error.errorPlus);
            }
        }
        if (doubtful && data.isEmpty())
            continue;
        auto* bars = new QCPBars(yAxis, xAxis);
        bars->setName(doubtful ? tr("within noise") : series.label);
        bars->setBaseValue(base);
        bars->data()->set(data, true);
        bars->setWidth(thickness);
        bars->setPen(Qt::NoPen);
        bars->setBrush(doubtful ? blend(series.colour, palette().color(QPalette::Base), 0.7F) : series.colour);
        if (series.hatched) {
            bars->setPen(series.colour);
            bars->setBrush({series.colour, Qt::BDiagPattern});
        }
        bars->addToLegend();
        auto* whiskers = new QCPErrorBars(yAxis, xAxis);
        whiskers->setDataPlottable(bars);
        whiskers->setData(below, above);
        whiskers->setWhiskerWidth(0);
        whiskers->setSymbolGap(0);
        whiskers->setPen(mutedText(palette()));
    }
}

void LayerBarChart::fitValues() {
    const bool ratios = m_content.unit == Unit::Ratio;
    QCPRange all = ratios ? QCPRange(0.9, 1.1) : QCPRange(0, 1e-9);
    for (const Series& series : m_content.series) {
        for (const auto& bar : series.bars) {
            if (bar)
                all.expand(bar->value);
        }
    }
    xAxis->setRange(ratios ? all.lower / 1.05 : 0, all.upper * 1.08);
    xAxis->grid()->setZeroLinePen(Qt::NoPen);
}

double LayerBarChart::screenful() const {
    const int rowHeight = std::max(QFontMetrics(yAxis->tickLabelFont()).height() + 3, 6 * m_barsPerLayer + 4);
    const double rows = std::max(1, (height() - 70) / rowHeight);
    // The user might not notice that a few rows are out of sight, so a small overflow is squeezed in.
    const auto layers = static_cast<double>(m_content.layers.size());
    return layers <= 1.15 * rows ? std::max(rows, layers) : rows;
}

void LayerBarChart::resetZoom() {
    yAxis->setRange(-0.5, screenful(), Qt::AlignLeft);
    replot(rpQueuedReplot);
}

void LayerBarChart::highlight(int layer) {
    m_band->setVisible(layer >= 0);
    m_band->topLeft->setCoords(0, layer - 0.5);
    m_band->bottomRight->setCoords(1, layer + 0.5);
    if (layer >= 0 && !yAxis->range().contains(layer))
        yAxis->setRange(layer, yAxis->range().size(), Qt::AlignCenter);
    replot(rpQueuedReplot);
}

void LayerBarChart::applyPalette() {
    Chart::applyPalette();
    yAxis->setTickLabelColor(palette().color(QPalette::Text));
    m_band->setBrush(blend(palette().color(QPalette::Base), palette().color(QPalette::Highlight), 0.2F));
    setContent(m_content);
}

void LayerBarChart::resizeEvent(QResizeEvent* event) {
    Chart::resizeEvent(event);
    if (event->size().height() != event->oldSize().height())
        yAxis->setRange(yAxis->range().lower, screenful(), Qt::AlignLeft);
    setContent(m_content); // rewraps the legend to the new width
}

/// The wheel scrolls, as in any list, and zooms with Ctrl.
void LayerBarChart::wheelEvent(QWheelEvent* event) {
    if (event->modifiers().testFlag(Qt::ControlModifier)) {
        Chart::wheelEvent(event);
        return;
    }
    yAxis->moveRange(-event->angleDelta().y() / 120.0 * std::max(1.0, std::round(yAxis->range().size() / 5)));
    replot(rpQueuedReplot);
}

int LayerBarChart::layerAt(const QPoint& pixel) const {
    const int layer = qRound(yAxis->pixelToCoord(pixel.y()));
    const bool inRows = pixel.y() >= axisRect()->top() && pixel.y() <= axisRect()->bottom();
    return inRows && layer >= 0 && layer < m_content.layers.size() ? layer : -1;
}

QString LayerBarChart::hoverText(const QPoint& pixel) const {
    const int layer = layerAt(pixel);
    if (layer < 0)
        return {};
    QStringList lines{m_content.layers[layer]};
    for (const Series& series : m_content.series)
        lines << series.label + ": " + (series.bars[layer] ? series.bars[layer]->text : tr("none"));
    return lines.join('\n');
}

void LayerBarChart::clickedAt(const QPoint& pixel) {
    if (const int layer = layerAt(pixel); layer >= 0)
        emit layerClicked(layer);
}

} // namespace layerscope
