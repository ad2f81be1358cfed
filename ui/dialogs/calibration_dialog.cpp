#include "ui/dialogs/calibration_dialog.h"

#include "core/report/sections/conditions.h"
#include "ui/style/qt_text.h"
#include "ui/widgets/device_box.h"

#include <QDialogButtonBox>
#include <QGridLayout>
#include <QLabel>
#include <QPushButton>

namespace layerscope {

CalibrationDialog::CalibrationDialog(Workspace& workspace, const RunSettings& chosen, QWidget* parent)
    : QDialog(parent), m_workspace(workspace), m_start(new QPushButton(tr("&Calibrate"))),
      m_status(plainLabel(tr("For about a minute, operators are timed on this device. It is then saved as a card, so "
                             "that any model can be forecast for it, also when it is out of reach."))) {
    setAttribute(Qt::WA_DeleteOnClose);
    setWindowTitle(tr("Calibrate"));
    auto* box = new DeviceBox(false);
    box->setObjectName("calibratedDevice");
    box->setDevices(workspace.devices());
    const Device* gpu = chosen.onOwnCpu() ? workspace.devices().accelerator() : nullptr;
    box->choose(gpu ? gpu->host : chosen.host, gpu ? gpu->id : chosen.device);
    m_start->setObjectName("startCalibration");
    m_status->setObjectName("calibrationStatus");
    m_status->setWordWrap(true);
    m_status->setAlignment(Qt::AlignTop);
    auto* closing = new QDialogButtonBox(QDialogButtonBox::Close);
    auto* grid = new QGridLayout(this);
    grid->addWidget(box, 0, 0);
    grid->addWidget(m_start, 0, 1);
    grid->addWidget(m_status, 1, 0, 1, 2);
    grid->addWidget(closing, 2, 0, 1, 2);
    grid->setColumnStretch(0, 1);
    grid->setRowStretch(1, 1);
    m_start->setDefault(true);
    resize(560, 170);
    connect(closing, &QDialogButtonBox::rejected, this, &QDialog::reject);
    connect(m_start, &QPushButton::clicked, this, [this, box, engine = chosen.engine] {
        start({.device = box->device(), .host = box->host(), .engine = engine});
    });
}

void CalibrationDialog::start(const RunSettings& settings) {
    if (m_workspace.working())
        return end("A run is going on, and would disturb the times. Wait for it, or stop it.");
    m_start->setEnabled(false);
    m_job = std::make_unique<CalibrationJob>(settings, m_workspace.jobOptions(settings));
    connect(m_job.get(), &CalibrationJob::progressed, this,
            [this](const Progress& step) { m_status->setText(qtText(progressText(step))); });
    connect(m_job.get(), &CalibrationJob::failed, this, [this](const Notice& why) { end(why.text); });
    connect(m_job.get(), &CalibrationJob::succeeded, this, [this](const Card& card) {
        m_workspace.updateDevices();
        end(calibrationText(card));
    });
}

void CalibrationDialog::end(const std::string& outcome) {
    m_status->setText(qtText(outcome));
    m_start->setEnabled(true);
}

} // namespace layerscope
