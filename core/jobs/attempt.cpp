#include "core/jobs/attempt.h"

#include "core/analysis/diagnosis.h"
#include "core/base/error.h"
#include "core/jobs/python/preconditions.h"
#include "core/store/packed_recording.h"

namespace layerscope {

Attempt::Attempt(RunSpec spec, RunnableModel runnable)
    : m_spec(std::move(spec)), m_runnable(std::move(runnable)), m_recording(m_spec.recording) {
    m_pause.setSingleShot(true);
    connect(&m_pause, &QTimer::timeout, this, [this] {
        if (m_publishedEpochs < m_epochs.size())
            publish();
    });
}

/// It is made for the first result, by when the engine has read the model's files. So if they are still the same now,
/// they are the ones that both of us have read. An exported graph was checked against them as it was made.
RunAssembler& Attempt::assembler() {
    if (m_assembler)
        return *m_assembler;
    try {
        if (!m_runnable.model->builtFrom || m_runnable.graph.empty())
            checkUnchanged(*m_runnable.model);
        return m_assembler.emplace(m_runnable.model, m_spec.settings, unpackRecording(m_recording));
    } catch (const Error& error) {
        throw Error(m_spec.cannotRun(error.notice()));
    }
}

void Attempt::receive(Message message, std::string_view line, const Background::Ticket& ticket) {
    if (const auto* progress = std::get_if<Progress>(&message))
        return ticket.post([this, step = *progress] { emit progressed(step); });
    if (std::holds_alternative<Pause>(message))
        return ticket.post([this] { emit paused(); });
    if (const auto* epoch = std::get_if<Epoch>(&message)) {
        return ticket.post([this, ended = *epoch] {
            m_epochs.push_back(ended);
            if (!m_pause.isActive())
                publish();
        });
    }
    if (assembler().accept(std::move(message)))
        m_recording.push_back(packMessage(line));
    if (auto run = assembler().hasNews() ? assembler().run() : std::nullopt) {
        run->label = m_spec.label;
        run->recording = m_recording;
        ticket.post([this, latest = std::make_shared<const Run>(std::move(*run))] {
            m_latest = latest;
            publish();
        });
    }
}

void Attempt::publish(std::optional<Ending> ending) {
    if (!m_latest)
        return;
    if (!m_spec.settings.as<TrainTask>())
        return emit published(m_latest);
    // A tiny model ends thousands of epochs a second, and showing and storing a run takes longer the more it has.
    if (std::exchange(m_publishedEpochs, m_epochs.size()) < m_epochs.size() && !ending)
        m_pause.start(std::chrono::milliseconds(100 + m_epochs.size() / 10));
    Run run = withEpochs(*m_latest, m_epochs);
    emit published(std::make_shared<const Run>(ending ? endedEarly(std::move(run), *ending) : std::move(run)));
}

void Attempt::succeed() {
    if (m_publishedEpochs < m_epochs.size())
        publish();
    m_pause.stop();
    emit succeeded();
}

void Attempt::fail(const StreamFault& fault) {
    m_pause.stop();
    const Model& model = *m_runnable.model;
    const auto& failure = fault.failure;
    const std::string place = failure && failure->place ? ", in " + describePlace(model, *failure->place) : "";
    if (failure && failure->cutsTrace && m_latest) {
        auto cut = std::make_shared<Run>(*m_latest);
        cut->notices = {{NoticeCode::EndedEarly,
                         "The pass failed" + place + ". Its work and memory are counted only up to there."}};
        m_latest = std::move(cut);
    }
    publish(failure && failure->kind == FailureKind::OutOfMemory ? Ending::OutOfMemory : Ending::Failed);
    Notice notice = fault.what.empty() && failure ? explainFailure(model, m_spec.settings, *failure)
                                                  : fault.notice(" while running " + fileName(model.file) + place);
    if (model.build && !model.build->how.empty())
        notice.text += " " + model.build->how;
    emit failed(notice);
}

} // namespace layerscope
