#include "ui/charts/step_chart.h"

#include "core/base/units.h"
#include "core/report/summary.h"
#include "ui/charts/area_legend_item.h"
#include "ui/style/qt_text.h"
#include "ui/style/theme.h"

namespace layerscope {
namespace {

/// Each operator holds its value from its own x to the next, so the last needs a point for its end.
void setSteps(QCPGraph& graph, std::vector<double> values) {
    values.push_back(values.back());
    QVector<QCPGraphData> data;
    for (const double value : values)
        data.append({static_cast<double>(data.size()), value});
    graph.data()->set(data, true);
    graph.setLineStyle(QCPGraph::lsStepLeft);
    graph.setPen(Qt::NoPen);
    graph.setAntialiasedFill(false);
}

} // namespace

StepChart::StepChart(QWidget* parent) : Chart(parent) {
    setObjectName("step");
    setAccessibleName(tr("Memory in one training step"));
    axisRect()->setRangeDrag(Qt::Horizontal);
    xAxis->grid()->setVisible(false);
    setAxisUnit(xAxis, tr("Operators of one step, in order"), Unit::Number);
    connect(xAxis, qOverload<const QCPRange&>(&QCPAxis::rangeChanged), this, [this](const QCPRange& range) {
        if (m_run && !m_run->step.empty())
            xAxis->setRange(range.bounded(0, static_cast<double>(m_run->step.size())));
    });
}

void StepChart::setRun(std::shared_ptr<const Run> run, const QString& whyEmpty) {
    const bool sameStep = m_run && m_run->model == run->model && m_run->step.size() == run->step.size() &&
                          (run->step.empty() || peakOf(m_run->step)->total() == peakOf(run->step)->total());
    m_run = std::move(run);
    m_whyEmpty = whyEmpty;
    redraw();
    if (!sameStep)
        resetZoom();
}

void StepChart::redraw() {
    clearPlot();
    m_shade = nullptr;
    for (QCPAbstractItem* mark : std::exchange(m_marks, {}))
        removeItem(mark);
    const auto& moments = m_run->step;
    setEmptyText(moments.empty() ? m_whyEmpty : QString());
    replot(rpQueuedReplot);
    if (moments.empty())
        return;

    QString kind = qtText(tensorMemoryName(*m_run));
    setAxisUnit(yAxis, kind.replace(0, 1, kind.at(0).toUpper()), Unit::Bytes);
    std::vector<double> stack(moments.size());
    for (std::size_t part = 0; part < memoryParts().size(); ++part) {
        for (std::size_t i = 0; i < moments.size(); ++i)
            stack[i] += static_cast<double>(moments[i].*memoryParts()[part].bytes);
        QCPGraph* area = addGraph();
        setSteps(*area, stack);
        area->setName(qtText(memoryParts()[part].title));
        area->setBrush(memoryPartColour(part));
        legend->addItem(new AreaLegendItem(legend, area));
    }
    // Each graph is filled down to zero, so the lower ones must be drawn later.
    for (int part = graphCount() - 2; part >= 0; --part)
        graph(part)->setLayer(layer("main"));
    packLegend();
    m_top = 1.3 * static_cast<double>(std::max<std::int64_t>(1, peakOf(moments)->total())); // room for the labels
    yAxis->setRange(0, m_top);
    m_shade = addGraph();
    markPhases();
    markPeak();
    highlightLayer(m_highlighted);
}

QCPItemText* StepChart::addLabel(const QString& text, double x, double y, Qt::Alignment alignment) {
    auto* label = new QCPItemText(this);
    label->setText(text);
    label->setFont(scaledFont(font(), 0.9));
    label->setColor(mutedText(palette()));
    label->setPadding({4, 0, 4, 0});
    label->setPositionAlignment(alignment);
    label->position->setCoords(x, y);
    m_marks.push_back(label);
    return label;
}

void StepChart::markPhases() {
    const auto& moments = m_run->step;
    constexpr std::size_t mostMarks = 200; // with many microbatches they would hide the chart
    for (std::size_t start = 0, end = 0; start < moments.size(); start = end) {
        while (end < moments.size() && moments[end].phase == moments[start].phase)
            ++end;
        const bool isLast = end == moments.size();
        if (m_marks.size() > mostMarks && !isLast)
            continue;
        const auto x = static_cast<double>(start);
        auto* line = new QCPItemLine(this);
        line->start->setCoords(x, 0);
        line->end->setCoords(x, m_top);
        line->setPen(QPen(mutedText(palette()), 1, Qt::DashLine));
        line->setVisible(start > 0);
        m_marks.push_back(line);
        const QString name = qtText(nameOf(moments[start].phase));
        // A label needs about a twelfth of the width. The last phase's label is right-aligned, so it always fits.
        if (isLast)
            addLabel(name, static_cast<double>(end), m_top, Qt::AlignTop | Qt::AlignRight);
        else if (12 * (end - start) >= moments.size() && 6 * (moments.size() - start) >= moments.size())
            addLabel(name, x, m_top, Qt::AlignTop | Qt::AlignLeft);
    }
}

void StepChart::markPeak() {
    const StepMoment* peak = peakOf(m_run->step);
    const double x = static_cast<double>(peak - m_run->step.data()) + 0.5;
    const auto bytes = static_cast<double>(peak->total());
    auto* dot = new QCPItemTracer(this);
    dot->position->setCoords(x, bytes);
    dot->setStyle(QCPItemTracer::tsCircle);
    dot->setPen(palette().color(QPalette::Text));
    dot->setBrush(palette().text());
    m_marks.push_back(dot);
    const bool onTheRight = 2 * x > static_cast<double>(m_run->step.size());
    addLabel(tr("peak %1, in %2").arg(qtText(bytesText(bytes)), qtText(momentText(*m_run, *peak))), x, bytes,
             Qt::AlignBottom | (onTheRight ? Qt::AlignRight : Qt::AlignLeft))
        ->setColor(palette().color(QPalette::Text));
}

void StepChart::highlightLayer(RowIndex layer) {
    m_highlighted = layer;
    if (!m_shade)
        return;
    std::vector<double> heights;
    for (const auto& moment : m_run->step) {
        RowIndex above = moment.layer;
        while (above > layer && above > topRow)
            above = m_run->layers[above].parent;
        heights.push_back(layer > topRow && above == layer ? m_top : 0);
    }
    setSteps(*m_shade, std::move(heights));
    QColor tint = palette().color(QPalette::Text);
    tint.setAlphaF(0.22F);
    m_shade->setBrush(tint);
    replot(rpQueuedReplot);
}

void StepChart::resetZoom() {
    xAxis->setRange(0, m_run ? std::max(1.0, static_cast<double>(m_run->step.size())) : 1);
    replot(rpQueuedReplot);
}

void StepChart::applyPalette() {
    Chart::applyPalette();
    if (m_run)
        redraw();
}

const StepMoment* StepChart::momentAt(const QPoint& pixel) const {
    const double x = xAxis->pixelToCoord(pixel.x());
    const bool inside =
        m_run && axisRect()->rect().contains(pixel) && x >= 0 && x < static_cast<double>(m_run->step.size());
    return inside ? &m_run->step[static_cast<std::size_t>(x)] : nullptr;
}

QString StepChart::hoverText(const QPoint& pixel) const {
    const StepMoment* moment = momentAt(pixel);
    if (!moment)
        return {};
    QStringList lines;
    for (const auto& part : memoryParts())
        lines.prepend(qtText(part.title) + ": " + qtText(bytesText(moment->*part.bytes)));
    lines.prepend(tr("%1 in %2").arg(qtText(bytesText(moment->total())), qtText(momentText(*m_run, *moment))));
    return lines.join('\n');
}

void StepChart::clickedAt(const QPoint& pixel) {
    if (const StepMoment* moment = momentAt(pixel); moment && moment->layer)
        emit layerClicked(moment->layer);
}

} // namespace layerscope
