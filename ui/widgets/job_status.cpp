#include "ui/widgets/job_status.h"

#include "core/report/sections/conditions.h"
#include "ui/style/qt_text.h"
#include "ui/widgets/elided_label.h"
#include "ui/widgets/labelled_fields.h"

#include <QHBoxLayout>
#include <QLabel>
#include <QProgressBar>
#include <QToolButton>

namespace layerscope {

JobStatus::JobStatus(QAction* stop, const QString& name, QWidget* parent)
    : QWidget(parent), m_label(new ElidedLabel), m_bar(new QProgressBar) {
    m_label->setObjectName(name);
    m_bar->setTextVisible(false);
    m_bar->setFixedSize(180, 12);
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins(6, 0, 0, 0);
    layout->addWidget(m_label);
    layout->addWidget(m_bar);
    if (stop)
        layout->addWidget(actionButton(stop));
    connect(&m_tick, &QTimer::timeout, this, &JobStatus::updateText);
}

void JobStatus::setProgress(const QString& file, const Progress& progress) {
    m_step = file + ": " + qtText(progressText(progress));
    m_bar->setRange(0, progress.steps);
    m_bar->setValue(progress.step);
    m_sinceStep.start();
    m_tick.start(std::chrono::seconds(1));
    updateText();
}

void JobStatus::updateText() {
    constexpr qint64 patientSeconds = 5;
    const qint64 seconds = m_sinceStep.elapsed() / 1000;
    m_label->setText(seconds < patientSeconds ? m_step : m_step + tr("  (this step has taken %1 s)").arg(seconds));
}

void JobStatus::hideEvent(QHideEvent* event) {
    QWidget::hideEvent(event);
    m_tick.stop();
}

} // namespace layerscope
