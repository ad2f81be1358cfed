#include "ui/charts/histogram_chart.h"

#include "core/base/units.h"
#include "ui/style/qt_text.h"
#include "ui/style/theme.h"

namespace layerscope {

HistogramChart::HistogramChart(QWidget* parent) : Chart(parent) {
    setObjectName("histogram");
    setAxisUnit(yAxis, tr("Elements"), Unit::Count);
    xAxis->setLabel(tr("Value"));
    xAxis->ticker()->setTickCount(4);
    xAxis->setSubTicks(false);
    yAxis->ticker()->setTickCount(3);
}

void HistogramChart::setStatistics(TensorStatistics statistics, const QString& whyEmpty) {
    m_statistics = std::move(statistics);
    const auto& bins = m_statistics.histogram;
    clearPlot();
    packLegend();
    setEmptyText(bins.empty() ? whyEmpty : QString());
    const double low = m_statistics.min.value_or(0);
    const auto count = static_cast<double>(bins.size());
    m_binWidth = count > 1 ? m_statistics.max.value_or(0) / count - low / count : std::max(1.0, std::abs(low)) / 10;
    m_start = count > 1 ? low : low - m_binWidth / 2;
    auto* bars = new QCPBars(xAxis, yAxis);
    bars->setWidth(m_binWidth);
    bars->setPen(runColour(Entry()));
    bars->setBrush(runColour(Entry()));
    for (std::size_t i = 0; i < bins.size(); ++i) {
        if (bins[i] > 0)
            bars->addData(m_start + (static_cast<double>(i) + 0.5) * m_binWidth, static_cast<double>(bins[i]));
    }
    resetZoom();
}

void HistogramChart::resetZoom() {
    const auto& bins = m_statistics.histogram;
    const double margin = bins.size() > 1 ? 1 : 10;
    xAxis->setRange(m_start - margin * m_binWidth, m_start + (static_cast<double>(bins.size()) + margin) * m_binWidth);
    yAxis->setRange(0, bins.empty() ? 1 : 1.08 * static_cast<double>(*std::max_element(bins.begin(), bins.end())));
    replot(rpQueuedReplot);
}

QString HistogramChart::hoverText(const QPoint& pixel) const {
    const double bin = std::floor((xAxis->pixelToCoord(pixel.x()) - m_start) / m_binWidth);
    if (!(bin >= 0 && bin < static_cast<double>(m_statistics.histogram.size())))
        return {};
    return tr("%1 from %2 to %3")
        .arg(qtText(groupedText(m_statistics.histogram[static_cast<std::size_t>(bin)])))
        .arg(m_start + bin * m_binWidth, 0, 'g', 4)
        .arg(m_start + (bin + 1) * m_binWidth, 0, 'g', 4);
}

} // namespace layerscope
