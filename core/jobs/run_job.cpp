#include "core/jobs/run_job.h"

#include "core/analysis/diagnosis.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/formats/read_model.h"
#include "core/jobs/launch/diagnostic_log.h"
#include "core/jobs/python/base_model.h"
#include "core/jobs/python/engine_plan.h"
#include "core/jobs/python/engine_request.h"
#include "core/jobs/python/helper_request.h"
#include "core/jobs/python/preconditions.h"
#include "core/model/layers/fine_tuning.h"
#include "core/model/layers/input_binding.h"
#include "core/model/layers/size_limits.h"
#include "core/store/packed_recording.h"

#include <QDateTime>
#include <QUuid>

namespace layerscope {
namespace {

Error aboutModel(const Model& model, const Error& error) {
    return error.withPrefix("Cannot run " + fileName(model.file) + ": ");
}

/// A dry run and a forecast need no device, so they stay here unless the Python engine is asked for.
RunSettings placed(RunSettings settings) {
    if (const auto* forecast = settings.as<ForecastTask>()) {
        settings.engine = Engine::LibTorch;
        // Of a card, only its generation decides which kernels run.
        const Card generation{.computeCapability = forecast->card.value_or(Card()).computeCapability};
        if (forecast->serving) { // the rest follows from one sequence with plain weights
            settings.batch = 1;
            settings.quantization = Quantization::None;
        }
        settings.task = ForecastTask{.training = forecast->training, .card = generation, .serving = forecast->serving};
    }
    if (settings.onShapesAlone() && settings.engine != Engine::Python)
        settings.host.clear();
    return settings;
}

RunJob::Spec withModelsOptions(RunJob::Spec spec) {
    spec.settings = withOwnOptions(spec.settings, *spec.model);
    if (spec.settings.as<ProfileTask>() && hasOnlyDryRuns(*spec.model, spec.options.build))
        spec.settings.task = CountTask();
    return spec;
}

} // namespace

RunLabel newRunLabel() {
    return {.id = QUuid::createUuid().toString(QUuid::Id128).toStdString(),
            .date = QDateTime::currentDateTimeUtc().toString(Qt::ISODateWithMs).toStdString()};
}

RunJob::RunJob(Spec spec, QObject* parent)
    : QObject(parent), m_spec(withModelsOptions(std::move(spec))),
      m_model(m_spec.model->builtFrom ? m_spec.model->builtFrom : m_spec.model),
      m_engineSettings(placed(m_spec.settings)), m_recording(m_spec.recording) {
    m_pause.setSingleShot(true);
    connect(&m_pause, &QTimer::timeout, this, [this] {
        if (m_publishedEpochs < m_epochs.size())
            publish();
    });
    const bool isHere = m_engineSettings.host.empty();
    const bool asksForPython = m_engineSettings.engine == Engine::Python;
    const bool deviceNeedsPython = m_engineSettings.engine == Engine::Auto && !m_spec.options.devicePython.empty() &&
                                   !m_engineSettings.onShapesAlone();
    m_route = !isHere || asksForPython || deviceNeedsPython ? Route::PythonOnGraph : Route::Worker;
    if (m_model->hasGraph()) {
        m_graph = m_model->file;
        runGraph();
    } else if (isHere && asksForPython) {
        take(Route::PythonLive);
    } else {
        exportGraph(); // a graph needs none of the model's packages where it runs
    }
}

void RunJob::attempt(Background::Work step) {
    m_checking.start([this, step = std::move(step)](const Background::Ticket& ticket) {
        try {
            step(ticket);
        } catch (const std::exception& error) {
            ticket.post([this, notice = aboutModel(*m_model, Error(noticeOf(error))).notice()] {
                emit failed(m_firstFailure.value_or(notice));
            });
        }
    });
}

void RunJob::runGraph() {
    attempt([this, settings = m_engineSettings](const Background::Ticket& ticket) mutable {
        checkStepSize(m_spec.settings, *m_model); // the engine's settings lack a forecast's sweep
        if (!m_model->builtFrom)
            checkRunnable(*m_model, settings);
        if (std::ranges::any_of(settings.inputs, isImageInput))
            settings.inputs =
                m_images.converted(settings, m_model->builtFrom ? readModel(m_graph).signature : m_model->signature);
        if (settings.tokens && !m_model->builtFrom)
            settings.inputs = withTokens(*m_model, settings.inputs, *settings.tokens);
        ticket.post([this, settings] {
            m_engineSettings = settings;
            take(m_route);
        });
    });
}

void RunJob::exportGraph() {
    m_export = std::make_unique<ExportJob>(m_model, m_engineSettings, m_spec.options);
    connect(m_export.get(), &ExportJob::progressed, this, &RunJob::progressed);
    connect(m_export.get(), &ExportJob::built, this, [this](const ExportJob::Result& result) {
        m_model = result.model;
        m_graph = result.graph;
        m_engineSettings = result.settings;
        runGraph();
    });
    connect(m_export.get(), &ExportJob::failed, this, [this](const Notice& notice) {
        // A host may have the Python, the packages or the memory that this machine lacks.
        const bool hostMay = !m_engineSettings.host.empty() && notice.code != NoticeCode::NeedsTrust;
        if (!hostMay && !routeAfter(notice.code))
            return emit failed(notice);
        logDiagnostic("The model is run as it is", notice.text);
        take(Route::PythonLive);
    });
}

std::optional<RunJob::Route> RunJob::routeAfter(NoticeCode failure) const {
    if (m_engineSettings.engine == Engine::LibTorch || m_route == Route::PythonLive || m_latest)
        return std::nullopt;
    failure = failure == NoticeCode::NeedsTorchvision ? NoticeCode::NeedsPython : failure;
    if (failure == NoticeCode::NeedsPython && !m_spec.model->hasGraph())
        return Route::PythonLive;
    if (m_route == Route::Worker && (failure == NoticeCode::NeedsPython || failure == NoticeCode::NoSuchDevice))
        return Route::PythonOnGraph;
    return std::nullopt;
}

void RunJob::take(Route route) {
    m_route = route;
    if (route == Route::Worker)
        return startWorker();
    if (route == Route::PythonLive) {
        m_model = m_model->builtFrom ? m_model->builtFrom : m_model;
        m_engineSettings = placed(m_spec.settings);
    }
    attempt([this](const Background::Ticket& ticket) {
        const JobOptions& options = m_spec.options;
        const bool isLive = m_route == Route::PythonLive;
        if (m_engineSettings.training().value_or(TrainSettings()).recompute)
            throw Error(
                "Only the LibTorch engine adds activation checkpointing, and this run needs the Python engine.");
        if (isLive) {
            checkBuildable(*m_model, m_engineSettings, options.build);
            m_engineSettings.inputs = m_images.converted(m_engineSettings, {});
        } else {
            m_engineModel = m_model->builtFrom ? std::make_shared<const Model>(readModel(m_graph)) : m_model;
        }
        if (m_engineSettings.host.empty() && (isLive || m_engineSettings.onShapesAlone()))
            checkMemory(*m_model); // the Python engine always has weights
        ticket.post([this, spec = isLive
                                      ? liveSpec(*m_model, m_engineSettings, options)
                                      : graphSpec(*m_engineModel, m_engineSettings, options)] { startPython(spec); });
    });
}

void RunJob::startWorker() {
    Request request{m_spec.options.libraries, m_graph, m_engineSettings, m_spec.takesTurns};
    if (!m_torchvisionLibrary.empty())
        request.libraries.push_back(m_torchvisionLibrary);
    m_worker = std::make_unique<MessageStream>(
        std::make_unique<LocalLauncher>(workerInvocation()),
        MessageStream::Opening{request.capability(), encode(request),
                               m_engineSettings.as<ForecastTask>() || m_spec.takesTurns, m_spec.options.timeout},
        std::bind_front(&RunJob::receive, this));
    connect(m_worker.get(), &MessageStream::succeeded, this, &RunJob::succeed);
    connect(m_worker.get(), &MessageStream::failed, this, &RunJob::fail);
}

void RunJob::startPython(PythonEngine::Spec spec) {
    const auto& python = m_pythons.emplace_back(
        std::make_unique<PythonEngine>(std::move(spec), std::bind_front(&RunJob::receive, this)));
    connect(python.get(), &PythonEngine::progressed, this, &RunJob::progressed);
    connect(python.get(), &PythonEngine::succeeded, this, &RunJob::succeed);
    connect(python.get(), &PythonEngine::failed, this, &RunJob::fail);
}

void RunJob::adoptLiveModel(const Built& built) {
    const LiveBuild live = built.live.value_or(LiveBuild());
    // Once more, if another Python takes over from one that lacked the device's kernels.
    const auto checkpoint = m_model->builtFrom ? m_model->builtFrom : m_model;
    const Signature signature{.arguments = live.arguments,
                              .inputs = live.inputs,
                              .source = m_spec.settings.inputs.empty() ? InputSource::Guess : InputSource::User};
    m_engineModel = std::make_shared<const Model>(
        Model{.file = checkpoint->file, .kind = FileKind::Live, .tree = live.model.tree(), .signature = signature});
    m_model = std::make_shared<const Model>(builtModel(checkpoint, m_engineModel->tree, built));
    m_engineSettings = settingsForBuilt(m_engineSettings, built);
}

void RunJob::answerReady(const Background::Ticket& ticket) {
    if (m_route != Route::Worker) {
        const bool shapesOnly = !m_engineSettings.host.empty() && m_spec.options.host.shapesOnly;
        const auto find = [this](const std::string& path) { return m_pythons.back()->find(path); };
        return ticket.post([this, plan = enginePlan(*m_engineModel, m_engineSettings, shapesOnly, m_spec.takesTurns,
                                                    find)] { m_pythons.back()->answer(plan); });
    }
    if (!m_assembler)
        startAssembler();
    ticket.post([this, wanted = m_assembler->wanted()] {
        m_worker->answer(wanted ? std::optional(encode(wanted->plan)) : std::nullopt);
        if (wanted)
            emit progressed(wanted->progress);
    });
}

void RunJob::resume() {
    if (m_route == Route::Worker)
        m_worker->answer("{}\n");
    else
        m_pythons.back()->answer("{}\n");
}

void RunJob::succeed() {
    if (m_publishedEpochs < m_epochs.size())
        publish();
    m_pause.stop();
    emit succeeded();
}

/// With the first result, by when the worker has read the file. So a file that is still the same now is the one that
/// both of us read.
void RunJob::startAssembler() {
    try {
        if (!m_model->builtFrom || m_route == Route::PythonLive)
            checkUnchanged(*m_model);
        m_assembler.emplace(m_model, m_spec.settings, unpackRecording(m_recording));
    } catch (const Error& error) {
        throw aboutModel(*m_model, error);
    }
}

void RunJob::receive(Message message, std::string_view line, const Background::Ticket& ticket) {
    if (const auto* progress = std::get_if<Progress>(&message))
        return ticket.post([this, step = *progress] { emit progressed(step); });
    if (const auto* epoch = std::get_if<Epoch>(&message))
        return ticket.post([this, ended = *epoch] { addEpoch(ended); });
    if (const auto* built = std::get_if<Built>(&message))
        return adoptLiveModel(*built);
    if (std::holds_alternative<Ready>(message))
        return answerReady(ticket);
    if (std::holds_alternative<Pause>(message))
        return ticket.post([this] { emit paused(); });
    if (!m_assembler)
        startAssembler();
    if (m_assembler->accept(std::move(message)))
        m_recording.push_back(packMessage(line));
    if (auto run = m_assembler->hasNews() ? m_assembler->run() : std::nullopt) {
        run->label = m_spec.label;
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
    if (!m_spec.settings.as<TrainTask>()) {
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
    Notice notice = fault.what.empty() && failure ? explainFailure(*m_model, m_spec.settings, *failure)
                                                  : fault.notice(" while running " + fileName(m_model->file) + place);
    if (m_route != Route::Worker && !contains(notice.text, fileName(m_model->file)) &&
        !notice.text.starts_with("Cannot run"))
        notice = aboutModel(*m_model, Error(notice)).notice();
    if (m_model->build)
        notice.text += " " + m_model->build->how;
    if (notice.code == NoticeCode::NeedsTorchvision && !m_torchvisionQuery)
        return lookForTorchvision(notice);
    // A library that does not load, such as one built for CUDA, fails before the model is reached.
    const auto earlier = std::exchange(m_failureWithoutTorchvision, std::nullopt);
    goOnAfter(earlier && notice.remedy == Remedy::LoadLibrary ? *earlier : notice);
}

void RunJob::lookForTorchvision(const Notice& failure) {
    const QString named = QString::fromStdString(m_spec.options.build.python);
    m_torchvisionQuery =
        std::make_unique<PythonQuery>(named.isEmpty() ? PythonQuery::usualPaths() : QStringList(named), QStringList());
    connect(m_torchvisionQuery.get(), &PythonQuery::answered, this, [this, failure](const QList<Interpreter>& found) {
        const auto python = std::ranges::find_if(
            found, [](const Interpreter& it) { return it.matchesLibTorch() && !it.torchvisionLibrary.isEmpty(); });
        if (python == found.end())
            return goOnAfter(failure);
        m_torchvisionLibrary = python->torchvisionLibrary.toStdString();
        m_failureWithoutTorchvision = failure;
        startWorker();
    });
}

void RunJob::goOnAfter(const Notice& notice) {
    if (const auto next = routeAfter(notice.code)) {
        logDiagnostic("Python takes over", notice.text);
        // The worker's advice on a device is the fuller, unless the user has named the Python.
        if (m_route == Route::Worker && next == Route::PythonOnGraph && m_spec.options.build.python.empty())
            m_firstFailure = notice;
        return take(*next);
    }
    const bool gotNoFurther = notice.code == NoticeCode::NoPython || notice.code == NoticeCode::NeedsPython ||
                              (m_firstFailure && notice.code == m_firstFailure->code);
    emit failed(gotNoFurther ? m_firstFailure.value_or(notice) : notice);
}

} // namespace layerscope
