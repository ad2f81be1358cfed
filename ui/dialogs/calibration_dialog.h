// Run > Calibrate: makes a card of a real device, here or on a host.
#pragma once

#include "core/workspace/queue/calibration_job.h"
#include "core/workspace/workspace.h"

#include <QDialog>

class QLabel;
class QPushButton;

namespace layerscope {

class CalibrationDialog : public QDialog {
    Q_OBJECT

public:
    /// It starts with the device of `chosen`.
    CalibrationDialog(Workspace& workspace, const RunSettings& chosen, QWidget* parent = nullptr);

private:
    void start(const RunSettings& settings);
    void end(const std::string& outcome);

    Workspace& m_workspace;
    QPushButton* m_start;
    QLabel* m_status;
    std::unique_ptr<CalibrationJob> m_job;
};

} // namespace layerscope
