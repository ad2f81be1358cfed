// The attempts of the two engines.
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/formats/read_model.h"
#include "core/jobs/attempt.h"
#include "core/jobs/images/image_inputs.h"
#include "core/jobs/launch/diagnostic_log.h"
#include "core/jobs/python/engine_request.h"
#include "core/jobs/python/helper_request.h"
#include "core/jobs/python/preconditions.h"

#include <algorithm>

namespace layerscope {
namespace {

class WorkerAttempt : public Attempt {
public:
    WorkerAttempt(const RunSpec& spec, const RunnableModel& graph, bool withTorchvision) : Attempt(spec, graph) {
        if (withTorchvision)
            findTorchvision();
        else
            start(spec.options.libraries);
    }

    void resume() override { m_worker->answer("{}\n"); }

private:
    void findTorchvision() {
        m_search = std::make_unique<PythonSearch>(Login{.python = spec().options.build.python}, QList<QStringList>());
        connect(m_search.get(), &PythonSearch::failed, this, &Attempt::refused);
        connect(m_search.get(), &PythonSearch::found, this, [this](const QList<Interpreter>& found) {
            const auto python = std::ranges::find_if(
                found, [](const Interpreter& it) { return it.matchesLibTorch() && !it.torchvisionLibrary.isEmpty(); });
            if (python == found.end())
                return emit refused({.text = "No Python here has a torchvision for the worker's LibTorch."});
            std::vector<std::string> libraries = spec().options.libraries;
            libraries.push_back(python->torchvisionLibrary.toStdString());
            start(libraries);
        });
    }

    void start(const std::vector<std::string>& libraries) {
        const Request request{libraries, runnable().graph, runnable().settings, spec().takesTurns};
        const bool interactive = runnable().settings.as<ForecastTask>() || spec().takesTurns;
        m_worker = std::make_unique<MessageStream>(
            std::make_unique<LocalLauncher>(workerInvocation()),
            MessageStream::Opening{request.capability(), encode(request), interactive, spec().options.timeout},
            std::bind_front(&WorkerAttempt::answer, this));
        connect(m_worker.get(), &MessageStream::succeeded, this, &WorkerAttempt::succeed);
        connect(m_worker.get(), &MessageStream::failed, this, &WorkerAttempt::fail);
    }

    /// In the background.
    void answer(Message message, std::string_view line, const Background::Ticket& ticket) {
        if (!std::holds_alternative<Ready>(message))
            return receive(std::move(message), line, ticket);
        ticket.post([this, wanted = assembler().wanted()] {
            m_worker->answer(wanted ? std::optional(encode(wanted->plan)) : std::nullopt);
            if (wanted)
                emit progressed(wanted->progress);
        });
    }

    std::unique_ptr<PythonSearch> m_search;
    std::unique_ptr<MessageStream> m_worker;
};

class PythonAttempt : public Attempt {
public:
    /// Python builds the model itself if `given` has no graph.
    PythonAttempt(const RunSpec& spec, const RunnableModel& given) : Attempt(spec, given) {
        m_preparing.start(
            [this](const Background::Ticket& ticket) { ticket.post([this, request = prepare()] { start(request); }); },
            [this](const Notice& why) { emit refused(this->spec().cannotRun(why)); });
    }

    void resume() override { m_python->answer("{}\n"); }

private:
    /// In the background.
    PythonEngine::Spec prepare() {
        auto& [model, graph, settings] = runnable();
        if (settings.training().value_or(TrainSettings()).recompute)
            throw Error(
                "Only the LibTorch engine adds activation checkpointing, and this run needs the Python engine.");
        const bool isLive = graph.empty();
        if (isLive) {
            checkBuildable(*model, settings, spec().options.build);
            settings.inputs = m_images.converted(settings, {});
        } else {
            m_engineModel = model->builtFrom ? std::make_shared<const Model>(readModel(graph)) : model;
        }
        if (settings.host.empty() && (isLive || settings.onShapesAlone()))
            checkMemory(*model); // the Python engine always has weights
        PythonEngine::Spec request =
            isLive ? liveSpec(*model, settings, spec().options) : graphSpec(*m_engineModel, settings, spec().options);
        if (!settings.judgesValues())
            return request;
        checkVerifiable(*model, spec().other.get(), settings, spec().options);
        return spec().other ? withOtherModel(std::move(request), *spec().other, settings, spec().options) : request;
    }

    /// In the background.
    void askForTrial(const Background::Ticket& ticket) {
        if (const Tuner* tuner = assembler().tuner()) {
            return ticket.post([this, wanted = tuner->wanted()] {
                m_python->answer(encode(wanted ? std::optional(wanted->trial) : std::nullopt));
                if (wanted)
                    emit progressed({wanted->stage});
            });
        }
        const Verifier* verifier = assembler().verifier();
        if (verifier && verifier->wanted()) {
            const std::size_t culprits = verifier->check() ? verifier->check()->culprits.size() : 0;
            logDiagnostic("Values",
                          verifier->wanted()->stage + ", with " + pluralText(std::int64_t(culprits), "culprit"));
        }
        ticket.post([this, wanted = verifier ? verifier->wanted() : std::nullopt, pass = ++m_passes] {
            m_python->answer(encode(wanted ? std::optional(wanted->trial) : std::nullopt));
            if (wanted)
                emit progressed({wanted->stage + ", pass " + std::to_string(pass)});
        });
    }

    void start(const PythonEngine::Spec& request) {
        m_python = std::make_unique<PythonEngine>(request, std::bind_front(&PythonAttempt::answer, this));
        connect(m_python.get(), &PythonEngine::progressed, this, &Attempt::progressed);
        connect(m_python.get(), &PythonEngine::succeeded, this, &PythonAttempt::succeed);
        connect(m_python.get(), &PythonEngine::failed, this, [this](StreamFault fault) {
            // Python gives only the cause. A failure with a place, or of the device, is worded without the prefix.
            if (auto& failure = fault.failure; failure && failure->kind == FailureKind::Explained && !failure->place &&
                                               failure->notice.code != NoticeCode::NoSuchDevice && !fault.isReceivers)
                failure->notice = spec().cannotRun(failure->notice);
            fail(fault);
        });
    }

    /// In the background.
    void answer(Message message, std::string_view line, const Background::Ticket& ticket) {
        if (const auto* built = std::get_if<Built>(&message))
            return adoptLiveModel(*built);
        m_asksForTrials |= std::holds_alternative<Conditions>(message) && spec().settings.judgesValues();
        if (!std::holds_alternative<Ready>(message))
            return receive(std::move(message), line, ticket);
        if (m_asksForTrials)
            return askForTrial(ticket);
        const RunSettings& settings = runnable().settings;
        const bool shapesOnly = !settings.host.empty() && spec().options.host.shapesOnly;
        const std::string plan = enginePlan(*m_engineModel, settings, shapesOnly, spec().takesTurns,
                                            std::bind_front(&PythonEngine::find, m_python.get()));
        ticket.post([this, plan] { m_python->answer(plan); });
    }

    void adoptLiveModel(const Built& built) {
        const LiveBuild live = built.live.value_or(LiveBuild());
        const bool isGuess = spec().settings.inputs.empty() && spec().model->kind != FileKind::Lent;
        const Signature signature{.arguments = live.arguments,
                                  .inputs = live.inputs,
                                  .source = isGuess ? InputSource::Guess : InputSource::User};
        m_engineModel = std::make_shared<const Model>(Model{
            .file = spec().model->file, .kind = FileKind::Live, .tree = live.model.tree(), .signature = signature});
        runnable().model = std::make_shared<const Model>(builtModel(spec().model, m_engineModel->tree, built));
        runnable().settings = settingsForBuilt(runnable().settings, built);
    }

    ImageInputs m_images;
    /// The engine has loaded the model for a check of values or a tuning.
    bool m_asksForTrials = false;
    int m_passes = 0;
    /// The model as the engine sees it.
    std::shared_ptr<const Model> m_engineModel;
    Background m_preparing;
    /// Last, so that its background has ended before the members that it uses go.
    std::unique_ptr<PythonEngine> m_python;
};

} // namespace

std::unique_ptr<Attempt> startAttempt(Route::Way way, const RunSpec& spec, const RunnableModel& graph) {
    if (way == Route::Way::PythonLive)
        return std::make_unique<PythonAttempt>(spec, RunnableModel{spec.model, "", spec.engineSettings()});
    if (way == Route::Way::PythonOnGraph)
        return std::make_unique<PythonAttempt>(spec, graph);
    return std::make_unique<WorkerAttempt>(spec, graph, way == Route::Way::WorkerWithTorchvision);
}

} // namespace layerscope
