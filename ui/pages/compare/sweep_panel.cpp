#include "ui/pages/compare/sweep_panel.h"

#include "core/base/text.h"
#include "ui/charts/batch_chart.h"
#include "ui/charts/chart_panel.h"
#include "ui/style/qt_text.h"
#include "ui/widgets/labelled_fields.h"

namespace layerscope {
namespace {

BatchChart* namedBatchChart(const char* name, const QString& accessibleName) {
    auto* chart = new BatchChart;
    chart->setObjectName(name);
    chart->setAccessibleName(accessibleName);
    return chart;
}

} // namespace

SweepPanel::SweepPanel(QAction* sweep, QWidget* parent)
    : QWidget(parent), m_largest(new QComboBox), m_notes(plainLabel()),
      m_throughput(namedBatchChart("throughput", tr("Throughput against batch size"))),
      m_memory(namedBatchChart("sweepMemory", tr("Memory against batch size"))),
      m_throughputPanel(new ChartPanel(m_throughput, Qt::Horizontal, true)),
      m_memoryPanel(new ChartPanel(m_memory, Qt::Horizontal, false)) {
    for (int batch = 4; batch <= 1024; batch *= 2)
        m_largest->addItem(QString::number(batch), batch);
    m_largest->setCurrentText("16");
    m_notes->setObjectName("sweepNotes");
    m_notes->setWordWrap(true);
    auto* bar = new QHBoxLayout;
    bar->addWidget(actionButton(sweep));
    addField(*bar, tr("&up to"), m_largest, "largestBatch");
    bar->addWidget(m_notes, 1);
    auto* charts = new QHBoxLayout;
    charts->addWidget(m_throughputPanel, 1);
    charts->addWidget(m_memoryPanel, 1);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 4, 0, 0);
    layout->setSpacing(2);
    layout->addLayout(bar);
    layout->addLayout(charts, 1);
}

std::vector<int> SweepPanel::batchSizes() const {
    std::vector<int> sizes;
    for (int batch = 1; batch <= m_largest->currentData().toInt(); batch *= 2)
        sizes.push_back(batch);
    return sizes;
}

void SweepPanel::setComparison(const ShownComparison& shown) {
    const QString whyEmpty = tr("None of these runs was timed.");
    BatchChart::Content throughput{.title = tr("Samples a second"), .unit = Unit::Rate, .whyEmpty = whyEmpty};
    BatchChart::Content memory{.title = tr("Peak memory"), .unit = Unit::Bytes, .whyEmpty = whyEmpty};
    bool swept = false;
    for (qsizetype i = 0; i < shown.labels.size(); ++i) {
        const Run& run = *shown.runs()[i];
        swept |= !run.sweep.empty();
        for (BatchChart::Content* content : {&throughput, &memory})
            content->curves.push_back(
                {shown.labels[i], shown.colours[i], {}, run.forecast ? Qt::DashLine : Qt::SolidLine});
        for (const auto& [batch, latency, peakBytes] : batchPoints(run)) {
            throughput.curves.back().points.emplace_back(batch, samplesPerSecond(batch, latency));
            memory.curves.back().points.emplace_back(batch, peakBytes);
        }
        for (const auto& [batch, byBaseline] : overtakings(*shown.runs()[0], run))
            throughput.marks.push_back(
                {Qt::Vertical, static_cast<double>(batch), tr("%1 overtakes").arg(shown.labels[byBaseline ? 0 : i])});
    }
    m_notes->setText(swept ? qtText(join(sweepNotes(shown.runs()), " "))
                           : tr("Each run shows at its own batch size. Sweep to run them again at several."));
    const QString file = qtText(shown.runs()[0]->file);
    m_throughputPanel->setSource(file, "throughput", shown.caption);
    m_memoryPanel->setSource(file, "batch-memory", shown.caption);
    m_throughput->setContent(std::move(throughput));
    m_memory->setContent(std::move(memory));
}

} // namespace layerscope
