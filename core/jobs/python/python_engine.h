// One conversation with the Python engine, here or on a host: finding a Python, sending it files, and its messages.
#pragma once

#include "core/jobs/launch/job_options.h"
#include "core/jobs/launch/message_stream.h"
#include "core/jobs/python/engine_plan.h"
#include "core/jobs/python/python_search.h"

namespace layerscope {

/// Destroying it ends the engine. Where one Python lacks the device, it goes on to the next.
class PythonEngine : public QObject {
    Q_OBJECT

public:
    struct Spec {
        /// "" for this machine.
        std::string host;
        JobOptions options;
        /// Only a PyTorch that is built for more than the CPU is of use.
        bool needsAccelerator = false;
        /// The user has asked for this engine, so some Python is to answer whatever it is built for.
        bool isOnlyEngine = false;
        /// As rankedByModules() takes them.
        QList<QStringList> modules;
        /// What a host must have, beside the libraries.
        QList<UploadFile> uploads;
        std::string capability;
        /// Makes its line, and may not throw. `cache` is a folder of Layerscope's on the engine's machine.
        std::function<std::string(const PathMapping& find, const std::string& cache)> request;
    };

    PythonEngine(Spec spec, MessageStream::Receiver receiver);

    /// Answers Ready.
    void answer(const std::string& line);
    /// These are known once it has started.
    const QList<Interpreter>& pythons() const { return m_pythons; }
    const Interpreter& python() const { return m_pythons.at(m_tried - 1); }
    /// It may be called from the receiver.
    std::string find(const std::string& path) const;

signals:
    void progressed(const layerscope::Progress& progress);
    /// Exactly one of these comes last.
    void succeeded();
    void failed(const layerscope::StreamFault& fault);

private:
    Login login() const;
    void choose(QList<Interpreter> pythons);
    void tryNextPython();
    void fail(const Notice& notice);

    Spec m_spec;
    const MessageStream::Receiver m_receiver;
    std::unique_ptr<PythonSearch> m_search;
    QList<Interpreter> m_pythons;
    qsizetype m_tried = 0;
    std::unique_ptr<Upload> m_upload;
    std::map<std::string, std::string> m_pathsThere;
    /// The last is the one that runs. Last, so that its background has ended before the members that it uses go.
    std::vector<std::unique_ptr<MessageStream>> m_streams;
};

} // namespace layerscope
