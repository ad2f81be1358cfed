#include "ui/charts/snapshot_chart.h"

#include "core/base/units.h"
#include "ui/style/qt_text.h"
#include "ui/style/theme.h"

#include <algorithm>

namespace layerscope {

SnapshotChart::SnapshotChart(QWidget* parent) : Chart(parent), m_cursor(new QCPItemStraightLine(this)) {
    setObjectName("snapshot");
    setAccessibleName(tr("Memory through the snapshot's history"));
    axisRect()->setRangeDrag(Qt::Horizontal);
    axisRect()->setRangeZoom(Qt::Horizontal);
    setAxisUnit(yAxis, tr("GPU memory"), Unit::Bytes);
    m_cursor->setLayer("axes");
}

void SnapshotChart::setSnapshot(std::shared_ptr<const Snapshot> snapshot, bool byTime, const QString& whyEmpty) {
    m_snapshot = std::move(snapshot);
    clearPlot();
    setEmptyText(m_snapshot ? QString() : whyEmpty);
    m_cursor->setVisible(m_snapshot != nullptr);
    replot(rpQueuedReplot);
    if (!m_snapshot)
        return;
    const DeviceMemory& memory = m_snapshot->devices[0];
    m_levels = levelsOf(memory);
    m_xs = {0};
    for (const MemoryEvent& event : memory.events)
        m_xs.push_back(byTime ? std::max(m_xs.back(), static_cast<double>(event.microseconds) / 1e3)
                              : static_cast<double>(m_xs.size()));
    setAxisUnit(xAxis, byTime ? tr("Time since the first event") : tr("Events of the allocator, in order"),
                byTime ? Unit::Milliseconds : Unit::Number);
    addLevel(tr("Reserved, up to %1").arg(qtText(exactText(m_levels.peakReserved(), Unit::Bytes))), m_levels.reserved,
             memoryPartColour(3));
    QColor fill = memoryPartColour(0);
    fill.setAlphaF(0.25F);
    addLevel(tr("Requested, up to %1").arg(qtText(exactText(m_levels.peakRequested(), Unit::Bytes))),
             m_levels.requested, memoryPartColour(0))
        ->setBrush(fill);
    markFailures();
    packLegend();
    resetZoom();
}

QCPGraph* SnapshotChart::addLevel(const QString& name, const std::vector<std::int64_t>& bytes, const QColor& colour) {
    QVector<QCPGraphData> data;
    for (std::size_t moment = 0; moment < bytes.size(); ++moment)
        data.append({m_xs[moment], static_cast<double>(bytes[moment])});
    if (bytes.size() == 1) // with no history, a level line
        data.append({1, data[0].value});
    QCPGraph* line = addGraph();
    line->data()->set(data, true);
    line->setLineStyle(QCPGraph::lsStepLeft);
    line->setPen(colour);
    line->setName(name);
    line->addToLegend();
    return line;
}

void SnapshotChart::markFailures() {
    const auto& events = m_snapshot->devices[0].events;
    QCPGraph* failures = nullptr;
    for (std::size_t place = 0; place < events.size(); ++place) {
        if (events[place].action != MemoryEvent::Action::OutOfMemory)
            continue;
        if (!failures) {
            failures = addGraph();
            failures->setName(tr("Out of memory"));
            failures->setLineStyle(QCPGraph::lsNone);
            failures->setScatterStyle({QCPScatterStyle::ssCross, QPen(changeColour(true), 2), Qt::NoBrush, 10});
            failures->addToLegend();
        }
        failures->addData(m_xs[place + 1], static_cast<double>(m_levels.reserved[place + 1]));
    }
}

void SnapshotChart::markMoment(std::size_t moment) {
    m_cursor->point1->setCoords(m_xs.at(moment), 0);
    m_cursor->point2->setCoords(m_xs.at(moment), yAxis->range().upper);
    m_cursor->setPen(QPen(palette().color(QPalette::Text), 1, Qt::DashLine));
    replot(rpQueuedReplot);
}

void SnapshotChart::resetZoom() {
    if (!m_snapshot)
        return;
    xAxis->setRange(0, 1.01 * (m_xs.back() > 0 ? m_xs.back() : 1));
    yAxis->setRange(
        0, 1.08 * static_cast<double>(std::max<std::int64_t>({1, m_levels.peakReserved(), m_levels.peakRequested()})));
    replot(rpQueuedReplot);
}

void SnapshotChart::applyPalette() {
    Chart::applyPalette();
    m_cursor->setPen(QPen(palette().color(QPalette::Text), 1, Qt::DashLine));
}

/// Of the moments that share a pixel, the one that is drawn highest.
std::size_t SnapshotChart::momentAt(const QPoint& pixel) const {
    const auto lastBefore = [this](int x) {
        return std::max<std::ptrdiff_t>(0, std::upper_bound(m_xs.begin(), m_xs.end(), xAxis->pixelToCoord(x)) -
                                               m_xs.begin() - 1);
    };
    const auto first = m_levels.requested.begin();
    return std::max_element(first + lastBefore(pixel.x()), first + lastBefore(pixel.x() + 1) + 1) - first;
}

QString SnapshotChart::hoverText(const QPoint& pixel) const {
    if (!m_snapshot || !axisRect()->rect().contains(pixel))
        return {};
    const std::size_t moment = momentAt(pixel);
    return tr("After %1 events\nRequested: %2\nReserved: %3")
        .arg(moment)
        .arg(qtText(exactText(m_levels.requested[moment], Unit::Bytes)),
             qtText(exactText(m_levels.reserved[moment], Unit::Bytes)));
}

void SnapshotChart::clickedAt(const QPoint& pixel) {
    if (m_snapshot && axisRect()->rect().contains(pixel))
        emit momentClicked(momentAt(pixel));
}

} // namespace layerscope
