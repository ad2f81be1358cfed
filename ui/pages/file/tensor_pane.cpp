#include "ui/pages/file/tensor_pane.h"

#include "core/base/units.h"
#include "core/model/layers/model.h"
#include "core/report/charts/histogram.h"
#include "core/report/file_report.h"
#include "ui/charts/chart_panel.h"
#include "ui/style/qt_text.h"
#include "ui/style/theme.h"

#include <QGridLayout>
#include <QLabel>

namespace layerscope {

TensorPane::TensorPane(QWidget* parent)
    : QWidget(parent), m_title(plainLabel()), m_note(plainLabel()), m_panel(new ChartPanel("histogram", true)) {
    m_title->setFont(scaledFont(font(), 1, QFont::DemiBold));
    m_title->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    m_note->setObjectName("tensorNote");
    m_note->setWordWrap(true);
    m_panel->addControl(m_title, 10);
    auto* figures = new QGridLayout;
    figures->setVerticalSpacing(2);
    for (const NamedValue& line : statisticsLines({})) {
        const int place = static_cast<int>(m_figures.size());
        QLabel* caption = plainLabel(qtText(line.name));
        caption->setForegroundRole(QPalette::PlaceholderText);
        QLabel* value = m_figures.emplace_back(plainLabel());
        value->setObjectName("tensor " + caption->text());
        value->setTextInteractionFlags(Qt::TextSelectableByMouse);
        figures->addWidget(caption, place / 3, 2 * (place % 3));
        figures->addWidget(value, place / 3, 2 * (place % 3) + 1);
        figures->setColumnStretch(2 * (place % 3) + 1, 1);
    }
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->addWidget(m_panel, 1);
    layout->addLayout(figures);
    layout->addWidget(m_note);
}

void TensorPane::showValue(const std::shared_ptr<const FileContents>& contents, int value) {
    m_job.reset();
    const int tensor = value < 0 ? -1 : contents->values[value].tensor;
    const QString path = tensor < 0 ? QString() : qtText(contents->pathOf(value));
    m_title->setText(fontMetrics().elidedText(path, Qt::ElideLeft, m_title->width() * 6 / 7));
    m_title->setToolTip(toolTipText(path));
    showStatistics({});
    m_panel->setChart({}, tensor < 0 ? tr("Select a tensor to see its values.") : tr("Reading…"));
    if (tensor < 0)
        return;
    m_job = std::make_unique<TensorJob>(contents, tensor);
    connect(m_job.get(), &TensorJob::progressed, this,
            [this](int percent) { m_panel->setChart({}, tr("Reading… %1%").arg(percent)); });
    connect(m_job.get(), &TensorJob::failed, this, [this](const QString& message) {
        showStatistics({.note = message.toStdString()});
        m_panel->setChart({}, tr("No values to show."));
    });
    connect(
        m_job.get(), &TensorJob::summarised, this,
        [this, path, file = contents->files[contents->tensors[tensor].file].path](const TensorStatistics& statistics) {
            showStatistics(statistics);
            m_panel->setChart(histogramChart(statistics, file, path.toStdString()), tr("It has no finite values."));
        });
}

void TensorPane::showStatistics(const TensorStatistics& statistics) {
    const auto lines = statisticsLines(statistics);
    for (std::size_t i = 0; i < lines.size(); ++i)
        m_figures[i]->setText(qtText(statistics.count > 0 ? lines[i].value : unknownText));
    m_note->setText(qtText(statistics.note));
    m_note->setVisible(!statistics.note.empty());
}

} // namespace layerscope
