#include "core/jobs/run_job.h"

#include "core/analysis/diagnosis.h"
#include "core/workspace/run_keeper.h"

namespace layerscope {

RunJob::RunJob(std::shared_ptr<const Model> model, RunSettings settings, const WorkerOptions& options, QObject* parent)
    : QObject(parent), m_model(std::move(model)), m_settings(std::move(settings)) {
    if (m_model->hasGraph()) {
        startWorker({.task = Task::Run, .file = m_model->file, .settings = m_settings}, options);
        return;
    }
    m_export = std::make_unique<ExportJob>(m_model->builtFrom ? m_model->builtFrom : m_model, m_settings, options);
    connect(m_export.get(), &ExportJob::progressed, this, &RunJob::progressed);
    connect(m_export.get(), &ExportJob::failed, this, &RunJob::failed);
    connect(m_export.get(), &ExportJob::built, this, [this, options](const ExportJob::Result& result) {
        m_model = result.model;
        startWorker(result.request, options);
    });
}

void RunJob::startWorker(const Request& request, const WorkerOptions& options) {
    m_assembler = std::make_unique<RunAssembler>(m_model, m_settings, newRunLabel());
    m_worker = std::make_unique<WorkerProcess>(request, options);
    connect(m_worker.get(), &WorkerProcess::received, this, &RunJob::receive, Qt::DirectConnection);
    connect(&m_epochsWaiting, &QTimer::timeout, this, [this] { publish(); });
    connect(m_worker.get(), &WorkerProcess::succeeded, this, [this] {
        if (m_epochsWaiting.isActive())
            publish();
        emit succeeded();
    });
    connect(m_worker.get(), &WorkerProcess::failed, this, [this](const WorkerFault& fault) {
        const bool outOfMemory = fault.failure && fault.failure->kind == FailureKind::OutOfMemory;
        publish(outOfMemory ? "ran out of memory" : "failed");
        emit failed(explain(fault) + (m_model->build ? " " + QString::fromStdString(m_model->build->how) : QString()));
    });
}

void RunJob::receive(const Message& message) {
    const auto onOwnThread = [this](auto action) { QMetaObject::invokeMethod(this, action, Qt::QueuedConnection); };
    if (const auto* progress = std::get_if<Progress>(&message)) {
        onOwnThread([this, step = *progress] { emit progressed(step); });
    } else if (const auto* epoch = std::get_if<Epoch>(&message)) {
        onOwnThread([this, ended = *epoch] {
            m_epochs.push_back(ended);
            if (!m_epochsWaiting.isActive())
                m_epochsWaiting.start(std::chrono::milliseconds(100));
        });
    } else if (const auto run = m_assembler->accept(message)) {
        onOwnThread([this, run] {
            m_latest = run;
            publish();
        });
    }
}

void RunJob::publish(std::string_view how) {
    m_epochsWaiting.stop();
    if (!m_latest)
        return;
    if (!m_latest->training() || m_latest->forecast) {
        emit published(m_latest);
        return;
    }
    Run run = withEpochs(*m_latest, m_epochs);
    emit published(std::make_shared<const Run>(how.empty() ? std::move(run) : endedEarly(std::move(run), how)));
}

void RunJob::markStopped() {
    publish("was stopped");
}

QString RunJob::explain(const WorkerFault& fault) const {
    if (fault.what.empty() && fault.failure)
        return QString::fromStdString(explainFailure(*m_model, m_settings, *fault.failure));
    const std::string layer =
        fault.failure && fault.failure->layer ? ", in " + describeLayer(*m_model, *fault.failure->layer) : "";
    return QString::fromStdString(fault.text(" while running " + fileName(m_model->file) + layer)).trimmed();
}

} // namespace layerscope
