// Starts the user's own script under supervise.py, here or on a host, where it outlives the window and the link.
#pragma once

#include "core/jobs/hosts/host_path.h"
#include "core/jobs/launch/job_options.h"
#include "core/jobs/launch/launcher.h"
#include "core/jobs/python/python_search.h"

namespace layerscope {

/// Those that tell the collector how closely to look.
inline std::map<std::string, std::string> variablesFor(bool samples, bool watchesValues) {
    std::map<std::string, std::string> variables;
    if (!samples)
        variables["LAYERSCOPE_SAMPLING"] = "0";
    if (watchesValues)
        variables["LAYERSCOPE_WATCH_VALUES"] = "1";
    return variables;
}

/// Destroying it does not stop a script that has started.
class ScriptLauncher : public QObject {
    Q_OBJECT

public:
    struct Order {
        /// "" for this machine.
        std::string host;
        HostOptions options;
        /// On that machine; "" for the home folder.
        QString folder;
        /// Of the recording's file.
        QString name;
        /// Makes the command, given the Python that `python` is to mean: "" for whichever PATH has.
        std::function<QStringList(const QString& python)> command;
        /// Standard error goes to RECORDING.err, and not with standard output to RECORDING.log.
        bool errorsApart = false;
        /// Of the environment, beside the user's own.
        std::map<std::string, std::string> variables;
    };

    explicit ScriptLauncher(Order order);

signals:
    void progressed(const layerscope::Progress& progress);
    /// Exactly one of these comes last. The recording has its first line by then.
    void started(const layerscope::HostPath& recording);
    void failed(const layerscope::Notice& notice);

private:
    nlohmann::json orderJson(const QString& python) const;
    void startHere();
    void findPythonOnHost();
    void startOnHost(const QString& python);
    void announce(const nlohmann::json& result);

    const Order m_order;
    std::unique_ptr<Launcher> m_starter;
    std::unique_ptr<PythonSearch> m_search;
    std::unique_ptr<HostCall> m_call;
};

/// It does not wait, and nothing tells whether it has worked but the recording. `name` is as in "XCPU".
void signalHostScript(const HostPath& recording, const std::string& name, bool mayRetry = true);

} // namespace layerscope
