// Starts the worker or the Python helper for one request, follows its messages, and makes sure that it ends.
#pragma once

#include "core/jobs/build_options.h"
#include "core/protocol/messages.h"

#include <QObject>
#include <QProcess>
#include <QThreadPool>
#include <QTimer>

#include <chrono>

namespace layerscope {

/// How the worker is run, whatever its task.
struct WorkerOptions {
    std::vector<std::string> libraries;
    /// A worker that reports no progress for this long is ended; zero waits for ever.
    std::chrono::seconds patience{300};
    /// For a checkpoint.
    BuildOptions build;
};

/// How the worker ended, if it was not by finishing its task.
struct WorkerFault {
    /// What the worker itself reported, if anything. For a signal this holds only the layer.
    std::optional<Failure> failure;
    /// Empty if `failure` says it all. Else these two sentences: "The worker crashed (...)" and what to do.
    std::string what;
    std::string advice;

    /// `where` is put after `what`.
    std::string text(const std::string& where = "") const {
        return what.empty() && failure ? failure->message : what + where + ". " + advice;
    }
};

/// Destroying it kills the worker, and no signal comes after that.
class WorkerProcess : public QObject {
    Q_OBJECT

public:
    /// Any program that answers as the worker does.
    struct Command {
        /// As the start of a sentence.
        std::string name;
        QString program;
        QStringList arguments;
        QByteArray input;
    };

    WorkerProcess(const Request& request, const WorkerOptions& options, QObject* parent = nullptr);
    WorkerProcess(const Command& command, std::chrono::seconds patience, QObject* parent = nullptr);
    ~WorkerProcess() override;

signals:
    /// Every message but Failure and Done. It is emitted on a background thread, one at a time and in order, so that a
    /// direct connection can do slow work on a large trace without stalling the window.
    void received(const layerscope::Message& message);
    /// Exactly one of these comes last, on this object's thread.
    void succeeded();
    void failed(const layerscope::WorkerFault& fault);

private:
    void readLines();
    void decode(const QByteArray& line);
    void keepErrorOutput();
    void giveUp();
    void conclude();
    WorkerFault describeEnd() const;

    std::string m_name;
    QProcess m_process;
    QTimer m_watchdog;
    std::chrono::seconds m_patience;
    bool m_timedOut = false;
    QByteArray m_errorTail;
    /// These two are written by the decoding thread, and read once it is idle.
    std::optional<Failure> m_failure;
    bool m_done = false;
    QThreadPool m_decoder;
};

} // namespace layerscope
