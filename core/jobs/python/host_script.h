// Starts and stops the recording of the user's own script on a host. It outlives the link.
#pragma once

#include "core/jobs/hosts/host_path.h"
#include "core/jobs/launch/job_options.h"
#include "core/jobs/python/python_search.h"
#include "core/platform/command.h"

namespace layerscope {

/// The collector samples no step if it is 0.
constexpr const char* samplingVariable = "LAYERSCOPE_SAMPLING";

/// Destroying it does not stop a script that has started.
class HostScript : public QObject {
    Q_OBJECT

public:
    struct Order {
        std::string host;
        HostOptions options;
        /// On the host; "" for the home folder.
        QString folder;
        /// Of the recording's file.
        QString name;
        /// Makes the command, given the Python that `python` is to mean: "" if none with PyTorch was found, as where
        /// the command activates one itself.
        std::function<QStringList(const QString& python)> command;
        /// Standard error goes to RECORDING.err, and not with standard output to RECORDING.log.
        bool errorsApart = false;
        bool samples = true;
    };

    explicit HostScript(Order order);

signals:
    void progressed(const layerscope::Progress& progress);
    /// Exactly one of these comes last.
    void started(const layerscope::HostPath& recording);
    void failed(const layerscope::Notice& notice);

private:
    void start(const QString& python);

    const Order m_order;
    PythonSearch m_search;
    std::unique_ptr<HostCall> m_call;
};

/// Neither waits, and nothing tells whether it has worked but the recording. `name` is as in "XCPU".
void signalHostScript(const HostPath& recording, const std::string& name);
void stopHostScript(const HostPath& recording, StopRequest request);

} // namespace layerscope
