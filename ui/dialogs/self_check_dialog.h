// Runs the self-check on a device, and shows its report as it grows.
#pragma once

#include "core/workspace/queue/self_check_job.h"
#include "core/workspace/workspace.h"

#include <QDialog>

class QLabel;
class QPlainTextEdit;
class QPushButton;

namespace layerscope {

class SelfCheckDialog : public QDialog {
    Q_OBJECT

public:
    /// It offers the device of `chosen`. It deletes itself when it closes, which stops the check.
    SelfCheckDialog(Workspace& workspace, const RunSettings& chosen, QWidget* parent);

private:
    void start(const RunSettings& settings);

    Workspace& m_workspace;
    QPushButton* m_start;
    QLabel* m_status;
    QPlainTextEdit* m_report;
    std::unique_ptr<SelfCheckJob> m_job;
};

} // namespace layerscope
