#include "core/jobs/run_job.h"

#include "core/analysis/diagnosis.h"

namespace layerscope {

RunJob::RunJob(std::shared_ptr<const Model> model, RunSettings settings, const WorkerOptions& options, QObject* parent)
    : QObject(parent), m_model(std::move(model)), m_settings(std::move(settings)), m_assembler(m_model),
      m_worker({.task = Task::Run, .file = m_model->file, .settings = m_settings}, options) {
    connect(&m_worker, &WorkerProcess::received, this, &RunJob::receive, Qt::DirectConnection);
    connect(&m_worker, &WorkerProcess::succeeded, this, &RunJob::succeeded);
    connect(&m_worker, &WorkerProcess::failed, this, [this](const WorkerFault& fault) {
        const bool outOfMemory = fault.failure && fault.failure->kind == FailureKind::OutOfMemory;
        publishEnding(outOfMemory ? "ran out of memory" : "failed");
        emit failed(explain(fault));
    });
}

void RunJob::receive(const Message& message) {
    if (const auto* progress = std::get_if<Progress>(&message)) {
        QMetaObject::invokeMethod(
            this, [this, step = *progress] { emit progressed(step); }, Qt::QueuedConnection);
        return;
    }
    if (auto run = m_assembler.accept(message)) {
        QMetaObject::invokeMethod(
            this, [this, run = std::move(run)] { publish(run); }, Qt::QueuedConnection);
    }
}

void RunJob::publish(const std::shared_ptr<const Run>& run) {
    m_latest = run;
    emit published(run);
}

void RunJob::publishEnding(std::string_view how) {
    if (m_latest && m_latest->training())
        publish(std::make_shared<const Run>(endedEarly(*m_latest, how)));
}

void RunJob::markStopped() {
    publishEnding("was stopped");
}

QString RunJob::explain(const WorkerFault& fault) const {
    if (fault.what.empty() && fault.failure)
        return QString::fromStdString(explainFailure(*m_model, m_settings, *fault.failure));
    const std::string layer =
        fault.failure && fault.failure->layer ? ", in " + describeLayer(*m_model, *fault.failure->layer) : "";
    return QString::fromStdString(fault.text(" while running " + fileName(m_model->file) + layer)).trimmed();
}

} // namespace layerscope
