#include "ui/dialogs/self_check_dialog.h"

#include "core/report/formats/formats.h"
#include "core/report/sections/conditions.h"
#include "core/report/self_check_report.h"
#include "ui/style/qt_text.h"
#include "ui/widgets/device_box.h"

#include <QApplication>
#include <QClipboard>
#include <QDialogButtonBox>
#include <QFontDatabase>
#include <QLabel>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QVBoxLayout>

namespace layerscope {

SelfCheckDialog::SelfCheckDialog(Workspace& workspace, const RunSettings& chosen, QWidget* parent)
    : QDialog(parent), m_workspace(workspace), m_start(new QPushButton(tr("&Check"))), m_status(plainLabel()),
      m_report(new QPlainTextEdit) {
    setAttribute(Qt::WA_DeleteOnClose);
    setWindowTitle(tr("Self-Check"));
    auto* device = new DeviceBox(false);
    device->setObjectName("checkedDevice");
    device->setDevices(workspace.devices());
    device->choose(chosen.host, chosen.device);
    m_start->setObjectName("startSelfCheck");
    m_status->setObjectName("selfCheckStatus");
    m_report->setObjectName("selfCheckReport");
    m_report->setReadOnly(true);
    m_report->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
    m_report->setPlaceholderText(
        tr("In about a minute, the sample models are run on this device. Their counts are held against the CPU's, "
           "their times and peaks against plain PyTorch's, and a forecast against the measurement."));
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Close);
    const QPushButton* copy = buttons->addButton(tr("Copy &Report"), QDialogButtonBox::ActionRole);

    auto* top = new QHBoxLayout;
    top->addWidget(device, 1);
    top->addWidget(m_start);
    auto* layout = new QVBoxLayout(this);
    layout->addLayout(top);
    layout->addWidget(m_report, 1);
    layout->addWidget(m_status);
    layout->addWidget(buttons);
    m_start->setDefault(true);
    resize(1120, 480);

    connect(m_start, &QPushButton::clicked, this, [this, device, chosen] {
        start({.device = device->device(), .host = device->host(), .engine = chosen.engine});
    });
    connect(copy, &QPushButton::clicked, this, [this] { QApplication::clipboard()->setText(m_report->toPlainText()); });
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
}

void SelfCheckDialog::start(const RunSettings& settings) {
    if (m_workspace.working())
        return m_status->setText(
            tr("A run is going on, and each would disturb the other's times. Wait for it, or stop it."));
    m_job = std::make_unique<SelfCheckJob>(settings, m_workspace.jobOptions(settings));
    m_start->setEnabled(false);
    m_report->clear();
    connect(m_job.get(), &SelfCheckJob::progressed, this,
            [this](const Progress& step) { m_status->setText(qtText(progressText(step))); });
    connect(m_job.get(), &SelfCheckJob::checked, this,
            [this] { m_report->setPlainText(qtText(writeText(selfCheckReport(m_job->result(), false)))); });
    connect(m_job.get(), &SelfCheckJob::finished, this, [this] {
        m_report->setPlainText(qtText(writeText(selfCheckReport(m_job->result()))));
        m_status->setText(tr("Done. %1").arg(qtText(selfCheckVerdict(m_job->result()))));
        m_start->setEnabled(true);
    });
}

} // namespace layerscope
