#include "ui/charts/history_chart.h"

#include "core/base/units.h"
#include "core/report/summary.h"
#include "ui/style/qt_text.h"
#include "ui/style/theme.h"

namespace layerscope {
namespace {

Unit unitOf(XUnit x) {
    return x == XUnit::Second ? Unit::Seconds : Unit::Number;
}

/// A run has one colour, so its series differ in line and marker. Dashes are kept for forecasts.
void setLook(QCPGraph& graph, const HistoryChart::Curve& curve) {
    constexpr std::array shapes{QCPScatterStyle::ssDisc, QCPScatterStyle::ssSquare, QCPScatterStyle::ssTriangle,
                                QCPScatterStyle::ssDiamond};
    constexpr std::array lines{Qt::SolidLine, Qt::DotLine, Qt::DashDotLine, Qt::DashDotDotLine};
    const std::size_t place = curve.line.place;
    if (!curve.line.series)
        return graph.setPen(QPen(curve.colour, place == 0 ? 2.5 : 1, Qt::DashLine));
    const std::size_t count = curve.line.series->points.size();
    // Qt draws wide lines through many points very slowly.
    graph.setPen(QPen(curve.colour, count > 2000 ? 1 : place == 0 ? 2 : 1.5, lines.at(place % lines.size())));
    if (count <= 60)
        graph.setScatterStyle({shapes.at(place % shapes.size()), curve.colour, 7});
}

} // namespace

HistoryChart::HistoryChart(QWidget* parent) : Chart(parent) {
    setObjectName("history");
    setAccessibleName(tr("Memory over epochs"));
    legend->setIconSize(26, 12);
    axisRect()->setRangeZoom(Qt::Horizontal | Qt::Vertical);
    axisRect()->setMinimumMargins({4, 10, 20, 2});
}

void HistoryChart::setCurves(std::vector<Curve> curves, const QString& whyEmpty) {
    const auto measured =
        std::find_if(curves.begin(), curves.end(), [](const Curve& curve) { return curve.line.series != nullptr; });
    const XUnit unit = measured == curves.end() ? XUnit::Epoch : measured->line.series->xUnit;
    const bool following =
        m_curves.empty() || unit != m_xUnit || (xAxis->range() == m_wholeX && yAxis->range() == QCPRange(0, m_top));
    m_curves = std::move(curves);
    m_whyEmpty = whyEmpty;
    m_xUnit = unit;
    clearPlot();
    setEmptyText(m_curves.empty() ? whyEmpty : QString());

    std::optional<QCPRange> extent;
    std::set<std::string> kinds;
    m_top = 1;
    for (const auto& curve : m_curves) {
        QCPGraph* graph = addGraph();
        graph->setName(curve.label);
        graph->addToLegend();
        setLook(*graph, curve);
        const Run& run = *curve.line.run;
        kinds.insert(memoryName(run));
        m_top = std::max(m_top, static_cast<double>(curve.line.level));
        if (!curve.line.series)
            continue;
        QVector<QCPGraphData> data;
        for (const auto& [x, bytes] : curve.line.series->points) {
            data.append({x, static_cast<double>(bytes)});
            m_top = std::max(m_top, static_cast<double>(bytes));
        }
        graph->data()->set(data, true);
        // While training goes on, the axis already has room for all its epochs.
        const bool growing = run.training() && !run.script && run.history->ending.empty();
        const QCPRange own(data.first().key, growing ? run.training()->settings.epochs : data.last().key);
        extent = extent ? extent->expanded(own) : own;
    }
    const QCPRange all = extent.value_or(QCPRange(1, 5));
    const double margin = all.size() > 0 ? 0.02 * all.size() : 0.5;
    m_wholeX = {all.lower - margin, all.upper + margin};
    for (int i = 0; i < std::ssize(m_curves); ++i) { // a forecast holds for every epoch
        if (const auto level = static_cast<double>(m_curves[i].line.level); !m_curves[i].line.series)
            graph(i)->setData({m_wholeX.lower, m_wholeX.upper}, {level, level});
    }
    addCapacityLines();
    m_top *= 1.1;

    QString kind = qtText(kinds.size() == 1 ? *kinds.begin() : "memory");
    setAxisUnit(yAxis, kind.replace(0, 1, kind.at(0).toUpper()), Unit::Bytes);
    setAxisUnit(xAxis, qtText(titleOf(unit)), unitOf(unit));
    fitLegend();
    if (following)
        resetZoom();
    replot(rpQueuedReplot);
}

void HistoryChart::addCapacityLines() {
    std::map<std::int64_t, QString> capacities;
    for (const auto& curve : m_curves) {
        const std::string device = curve.line.deviceName();
        if (const auto capacity = curve.line.capacityBytes())
            capacities.emplace(*capacity, device.empty() ? tr("device") : qtText(device));
    }
    const double highest = m_top;
    for (const auto& [capacity, device] : capacities) {
        // A capacity far above the curves would flatten them, so its line is visible only after zooming out.
        const auto bytes = static_cast<double>(capacity);
        const bool inView = bytes <= 8 * highest;
        QCPGraph* line = addGraph();
        line->setData({m_wholeX.lower, m_wholeX.upper}, {bytes, bytes});
        line->setPen(QPen(mutedText(palette()), 1.2));
        line->setName((inView ? tr("%1 capacity, %2") : tr("%1 capacity, %2 (above the chart)"))
                          .arg(device, qtText(bytesText(bytes))));
        line->addToLegend();
        m_top = inView ? std::max(m_top, bytes) : m_top;
    }
}

void HistoryChart::resetZoom() {
    xAxis->setRange(m_wholeX);
    yAxis->setRange(0, m_top);
    replot(rpQueuedReplot);
}

void HistoryChart::applyPalette() {
    Chart::applyPalette();
    setCurves(m_curves, m_whyEmpty);
}

void HistoryChart::resizeEvent(QResizeEvent* event) {
    Chart::resizeEvent(event);
    if (event->size().width() != event->oldSize().width())
        setCurves(m_curves, m_whyEmpty); // rewraps the legend to the new width
}

QString HistoryChart::hoverText(const QPoint& pixel) const {
    if (m_curves.empty() || !axisRect()->rect().contains(pixel))
        return {};
    const double x = xAxis->pixelToCoord(pixel.x());
    const auto nearest = [x](const Curve& curve) {
        const auto& points = curve.line.series->points;
        return *std::min_element(points.begin(), points.end(),
                                 [x](auto& a, auto& b) { return std::abs(a.x - x) < std::abs(b.x - x); });
    };
    QStringList lines;
    for (const auto& curve : m_curves) {
        if (!curve.line.series) {
            lines << qtText(bytesText(curve.line.level)) + " · " + curve.label;
            continue;
        }
        const MemoryPoint point = nearest(curve);
        lines << QStringLiteral("%1 %2 · %3 · %4")
                     .arg(qtText(titleOf(m_xUnit)), qtText(quantityText(point.x, unitOf(m_xUnit))),
                          qtText(bytesText(point.bytes)), curve.label);
    }
    return lines.join('\n');
}

} // namespace layerscope
