// Runs a script's first steps on the simulated GPU for the window, and makes its forecast.
#pragma once

#include "core/jobs/launch/background.h"
#include "core/jobs/python/script_launcher.h"
#include "core/workspace/library/script_recording.h"

#include <QTimer>

namespace layerscope {

/// Destroying it ends the script, and removes its recording.
class ScriptSimulation : public QObject {
    Q_OBJECT

public:
    ScriptSimulation(const ScriptLauncher::Order& order, ForecastTask asked);
    ~ScriptSimulation() override;

signals:
    void progressed(const layerscope::Progress& progress);
    /// Exactly one of these comes last.
    void succeeded(const std::shared_ptr<const layerscope::Run>& run);
    void failed(const layerscope::Notice& notice);

private:
    void poll();
    /// With the last that the script has printed.
    void fail(Notice why);

    const ForecastTask m_asked;
    ScriptLauncher m_launcher;
    std::string m_path;
    std::optional<ScriptRecording> m_recording;
    QTimer m_timer;
    Background m_reading;
};

} // namespace layerscope
