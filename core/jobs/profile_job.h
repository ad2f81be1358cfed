// Profiles a model in the worker, and publishes its Run in stages.
#pragma once

#include "core/jobs/worker_process.h"
#include "core/model/run.h"

namespace layerscope {

/// Destroying it stops it.
class ProfileJob : public QObject {
    Q_OBJECT

public:
    ProfileJob(std::shared_ptr<const Model> model, ProfileSettings settings, const WorkerOptions& options,
               QObject* parent = nullptr);

signals:
    void progressed(const layerscope::Progress& progress);
    /// First with the counts, then again with the times too.
    void published(const std::shared_ptr<const layerscope::Run>& run);
    /// Exactly one of these comes last.
    void succeeded();
    void failed(const QString& message);

private:
    /// On the worker's decoding thread.
    void receive(const Message& message);
    QString explain(const WorkerFault& fault) const;

    const std::shared_ptr<const Model> m_model;
    const ProfileSettings m_settings;
    Trace m_trace;
    /// Last, so that its thread has ended before the members that it uses go.
    WorkerProcess m_worker;
};

} // namespace layerscope
