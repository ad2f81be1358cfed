#include "core/jobs/run_job.h"

#include "core/analysis/diagnosis.h"
#include "core/base/error.h"
#include "core/jobs/preconditions.h"
#include "core/store/packed_recording.h"

#include <QDateTime>
#include <QUuid>

namespace layerscope {
namespace {

Error aboutModel(const Model& model, const Error& error) {
    return error.withPrefix("Cannot run " + fileName(model.file) + ": ");
}

} // namespace

RunLabel newRunLabel() {
    return {.id = QUuid::createUuid().toString(QUuid::Id128).toStdString(),
            .date = QDateTime::currentDateTimeUtc().toString(Qt::ISODateWithMs).toStdString()};
}

RunJob::RunJob(Brief brief, QObject* parent)
    : QObject(parent), m_brief(std::move(brief)),
      m_model(m_brief.model->builtFrom ? m_brief.model->builtFrom : m_brief.model), m_recording(m_brief.recording) {
    m_pause.setSingleShot(true);
    connect(&m_pause, &QTimer::timeout, this, [this] {
        if (m_publishedEpochs < m_epochs.size())
            publish();
    });
    if (m_model->hasGraph()) {
        m_checking.start([this](const Background::Ticket& ticket) {
            try {
                checkRunnable(*m_model, m_brief.settings);
                ticket.post([this] { startWorker(m_model->file, m_brief.settings); });
            } catch (const Error& error) {
                ticket.post([this, notice = aboutModel(*m_model, error).notice()] { emit failed(notice); });
            }
        });
        return;
    }
    m_export = std::make_unique<ExportJob>(m_model, m_brief.settings, m_brief.options);
    connect(m_export.get(), &ExportJob::progressed, this, &RunJob::progressed);
    connect(m_export.get(), &ExportJob::failed, this, &RunJob::failed);
    connect(m_export.get(), &ExportJob::built, this, [this](const ExportJob::Result& result) {
        m_model = result.model;
        startWorker(result.graph, result.settings);
    });
}

void RunJob::startWorker(const std::string& file, const RunSettings& settings) {
    const Request request{m_brief.options.libraries, file, settings};
    m_worker = std::make_unique<MessageStream>(std::make_unique<Launcher>(workerInvocation()),
                                               MessageStream::Opening{request.capability(), encode(request),
                                                                      settings.as<ForecastTask>() != nullptr,
                                                                      m_brief.options.timeout},
                                               std::bind_front(&RunJob::receive, this));
    connect(m_worker.get(), &MessageStream::succeeded, this, [this] {
        if (m_publishedEpochs < m_epochs.size())
            publish();
        m_pause.stop();
        emit succeeded();
    });
    connect(m_worker.get(), &MessageStream::failed, this, &RunJob::fail);
}

/// With the first result, by when the worker has read the file. So a file that is still the same now is the one that
/// both of us read.
void RunJob::startAssembler() {
    try {
        if (!m_model->builtFrom)
            checkUnchanged(*m_model);
        m_assembler.emplace(m_model, m_brief.settings, unpackRecording(m_recording));
    } catch (const Error& error) {
        throw aboutModel(*m_model, error);
    }
}

void RunJob::receive(Message message, std::string_view line, const Background::Ticket& ticket) {
    if (const auto* progress = std::get_if<Progress>(&message))
        return ticket.post([this, step = *progress] { emit progressed(step); });
    if (const auto* epoch = std::get_if<Epoch>(&message))
        return ticket.post([this, ended = *epoch] { addEpoch(ended); });
    if (!m_assembler)
        startAssembler();
    if (std::holds_alternative<Ready>(message)) {
        return ticket.post([this, wanted = m_assembler->wanted()] {
            m_worker->answer(wanted ? std::optional(encode(wanted->plan)) : std::nullopt);
            if (wanted)
                emit progressed(wanted->progress);
        });
    }
    if (m_assembler->accept(std::move(message)))
        m_recording.push_back(packMessage(line));
    if (auto run = m_assembler->hasNews() ? m_assembler->run() : std::nullopt) {
        run->label = m_brief.label;
        run->recording = m_recording;
        ticket.post([this, latest = std::make_shared<const Run>(std::move(*run))] {
            m_latest = latest;
            publish();
        });
    }
}

void RunJob::addEpoch(const Epoch& epoch) {
    m_epochs.push_back(epoch);
    if (!m_pause.isActive())
        publish();
}

void RunJob::publish(std::optional<Ending> ending) {
    if (!m_latest)
        return;
    if (!m_brief.settings.as<TrainTask>()) {
        emit published(m_latest);
        return;
    }
    // A tiny model ends thousands of epochs a second, and showing and storing a run takes longer the more it has.
    if (std::exchange(m_publishedEpochs, m_epochs.size()) < m_epochs.size() && !ending)
        m_pause.start(std::chrono::milliseconds(100 + m_epochs.size() / 10));
    Run run = withEpochs(*m_latest, m_epochs);
    emit published(std::make_shared<const Run>(ending ? endedEarly(std::move(run), *ending) : std::move(run)));
}

void RunJob::markStopped() {
    publish(Ending::Stopped);
}

void RunJob::fail(const StreamFault& fault) {
    m_pause.stop();
    const auto& failure = fault.failure;
    publish(failure && failure->kind == FailureKind::OutOfMemory ? Ending::OutOfMemory : Ending::Failed);
    const std::string place = failure && failure->place ? ", in " + describePlace(*m_model, *failure->place) : "";
    Notice notice = fault.what.empty() && failure ? explainFailure(*m_model, m_brief.settings, *failure)
                                                  : fault.notice(" while running " + fileName(m_model->file) + place);
    if (m_model->build)
        notice.text += " " + m_model->build->how;
    emit failed(notice);
}

} // namespace layerscope
