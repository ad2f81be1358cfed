#include "core/jobs/profile_job.h"

#include "core/analysis/diagnosis.h"
#include "core/analysis/roll_up.h"

namespace layerscope {

ProfileJob::ProfileJob(std::shared_ptr<const Model> model, ProfileSettings settings, const WorkerOptions& options,
                       QObject* parent)
    : QObject(parent), m_model(std::move(model)), m_settings(std::move(settings)),
      m_worker({.task = Task::Profile, .file = m_model->file, .settings = m_settings}, options) {
    connect(&m_worker, &WorkerProcess::received, this, &ProfileJob::receive, Qt::DirectConnection);
    connect(&m_worker, &WorkerProcess::succeeded, this, &ProfileJob::succeeded);
    connect(&m_worker, &WorkerProcess::failed, this, [this](const WorkerFault& fault) { emit failed(explain(fault)); });
}

void ProfileJob::receive(const Message& message) {
    if (const auto* progress = std::get_if<Progress>(&message)) {
        QMetaObject::invokeMethod(
            this, [this, step = *progress] { emit progressed(step); }, Qt::QueuedConnection);
        return;
    }
    if (const auto* trace = std::get_if<Trace>(&message))
        m_trace = *trace;
    const auto run = std::make_shared<const Run>(profileRun(m_model, m_trace, std::get_if<Timings>(&message)));
    QMetaObject::invokeMethod(
        this, [this, run] { emit published(run); }, Qt::QueuedConnection);
}

QString ProfileJob::explain(const WorkerFault& fault) const {
    if (fault.what.empty() && fault.failure)
        return QString::fromStdString(explainFailure(*m_model, m_settings, *fault.failure));
    const std::string layer =
        fault.failure && fault.failure->layer ? ", in " + describeLayer(*m_model, *fault.failure->layer) : "";
    return QString::fromStdString(fault.text(" while running " + fileName(m_model->file) + layer)).trimmed();
}

} // namespace layerscope
