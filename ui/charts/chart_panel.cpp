#include "ui/charts/chart_panel.h"

#include "core/report/summary.h"
#include "ui/charts/chart.h"
#include "ui/style/qt_text.h"

#include <QBoxLayout>
#include <QStackedWidget>
#include <QToolButton>

namespace layerscope {

ChartPanel::ChartPanel(Chart* chart, Qt::Orientation controls, bool shortcuts, QWidget* parent)
    : QWidget(parent), m_chart(chart),
      m_controls(new QBoxLayout(controls == Qt::Vertical ? QBoxLayout::TopToBottom : QBoxLayout::LeftToRight)) {
    m_controls->setSpacing(3);
    m_controls->addStretch();
    addButton(tr("Export Chart…"), shortcuts ? QKeySequence(Qt::CTRL | Qt::SHIFT | Qt::Key_E) : QKeySequence(),
              "Export", [this] { exportChart(); });
    addButton(tr("Reset Zoom"), shortcuts ? QKeySequence(Qt::CTRL | Qt::Key_0) : QKeySequence(), "Reset",
              [this] { m_chart->resetZoom(); });

    auto* frame = new QFrame;
    frame->setFrameShape(QFrame::StyledPanel);
    auto* inFrame = new QVBoxLayout(frame);
    inFrame->setContentsMargins({});
    inFrame->addWidget(chart);
    auto* layout = new QBoxLayout(controls == Qt::Vertical ? QBoxLayout::LeftToRight : QBoxLayout::BottomToTop, this);
    layout->setContentsMargins({});
    layout->setSpacing(4);
    layout->addWidget(frame, 1);
    layout->addLayout(m_controls);
}

void ChartPanel::addControl(QWidget* control, int stretch) {
    m_controls->insertWidget(m_controlCount++, control, stretch);
}

void ChartPanel::addButton(const QString& text, const QKeySequence& keys, const QString& name,
                           const std::function<void()>& action) {
    auto* button = new QToolButton;
    button->setObjectName(m_chart->objectName() + name + "Button");
    button->setDefaultAction(addAction(text, keys, this, action));
    button->defaultAction()->setToolTip(keys.toString(QKeySequence::NativeText));
    button->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Fixed);
    m_controls->insertWidget(m_controlCount + 1, button);
}

void ChartPanel::setSource(const std::shared_ptr<const Run>& run, const QString& subject) {
    if (run)
        setSource(qtText(run->file), subject, qtText(run->name() + " \u00b7 " + conditionsText(*run)));
    else
        setSource({}, {}, {});
    m_run = run;
}

std::optional<ReportPicture> ChartPanel::pictureOf(const Run& run, const QWidget& page) const {
    const auto source = m_run.lock();
    const bool isBehindTab = qobject_cast<QStackedWidget*>(parentWidget()) != nullptr;
    if (!source || source->label.id != run.label.id || source->file != run.file || m_chart->plottableCount() == 0 ||
        !(isBehindTab || isVisibleTo(&page)))
        return std::nullopt;
    const QString title = m_chart->accessibleName().isEmpty() ? m_subject : m_chart->accessibleName();
    const QByteArray png = QByteArray::fromStdString(m_chart->exported("png", m_caption));
    const bool isOfColumn = std::ranges::count(columns(), m_subject.toStdString(), &Column::key) > 0;
    return ReportPicture{title.toStdString() + (isOfColumn ? ": " + column(m_subject.toStdString()).titleFor(run) : ""),
                         "data:image/png;base64," + png.toBase64().toStdString()};
}

void ChartPanel::setSource(const QString& file, const QString& subject, const QString& caption) {
    m_file = file;
    m_subject = subject;
    m_caption = caption;
    for (QAction* action : actions())
        action->setEnabled(!file.isEmpty());
}

void ChartPanel::exportChart() {
    const auto render = [this](const QString& extension) { return m_chart->exported(extension, m_caption); };
    emit exportRequested({tr("Export Chart"), {tr("PNG image (*.png)"), tr("PDF (*.pdf)")}, m_file, m_subject, render});
}

} // namespace layerscope
