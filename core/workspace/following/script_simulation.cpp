#include "core/workspace/following/script_simulation.h"

#include "core/base/error.h"
#include "core/base/terminal_text.h"
#include "core/imports/scripts/secrets.h"
#include "core/jobs/launch/diagnostic_log.h"
#include "core/jobs/run_spec.h"
#include "core/workspace/library/script_forecasts.h"

#include <QDir>

namespace layerscope {

ScriptSimulation::ScriptSimulation(const ScriptLauncher::Order& order, ForecastTask asked)
    : m_asked(std::move(asked)), m_launcher(order) {
    m_timer.setSingleShot(true);
    m_timer.setInterval(std::chrono::milliseconds(150));
    connect(&m_timer, &QTimer::timeout, this, &ScriptSimulation::poll);
    connect(&m_launcher, &ScriptLauncher::failed, this, &ScriptSimulation::failed);
    connect(&m_launcher, &ScriptLauncher::started, this, [this](const HostPath& recording) {
        m_path = recording.path.toStdString();
        m_recording.emplace(m_path);
        emit progressed({"Running the script up to its first step"});
        poll();
    });
}

ScriptSimulation::~ScriptSimulation() {
    m_reading.cancel();
    m_reading.finish();
    if (!m_recording)
        return;
    endSimulation(m_path);
    QDir(QString::fromStdString(m_path + ".scratch")).removeRecursively();
    for (const std::string& path : {m_path, outputPathOf(m_path)})
        QFile::remove(QString::fromStdString(path));
}

void ScriptSimulation::poll() {
    m_reading.start(
        [this, &recording = m_recording.value()](const Background::Ticket& ticket) {
            checkIsSimulated(m_path);
            recording.update();
            const std::shared_ptr<const Run> run = recording.run();
            const Script& script = run->script.value();
            if (script.state == ScriptState::Ended)
                return ticket.post(
                    [this, forecast = forecastOfScript(*run, m_asked, newRunLabel())] { emit succeeded(forecast); });
            ticket.post([this, steps = script.shown() ? script.shown()->whole.steps : 0] {
                if (steps > 0)
                    emit progressed({"Simulating step " + std::to_string(steps + 1)});
                m_timer.start();
            });
        },
        std::bind_front(&ScriptSimulation::fail, this));
}

void ScriptSimulation::fail(Notice why) {
    constexpr qint64 mostBytes = 4000;
    if (QFile output(QString::fromStdString(outputPathOf(m_path))); output.open(QIODevice::ReadOnly)) {
        output.seek(std::max<qint64>(0, output.size() - mostBytes));
        logDiagnostic("The script printed", maskedText(withoutEscapes(output.readAll().toStdString())));
        why.remedy = Remedy::ShowDiagnostics;
    }
    emit failed(why);
}

} // namespace layerscope
