#include "core/jobs/run_job.h"

#include "core/formats/read_model.h"
#include "core/jobs/launch/diagnostic_log.h"
#include "core/jobs/python/base_model.h"
#include "core/jobs/python/preconditions.h"
#include "core/model/layers/fine_tuning.h"
#include "core/model/layers/input_binding.h"
#include "core/model/layers/size_limits.h"

#include <algorithm>

namespace layerscope {
namespace {

RunSpec forModelsFile(RunSpec spec) {
    spec.settings = withOwnOptions(spec.settings, *spec.model);
    if (spec.settings.as<ProfileTask>() && hasOnlyDryRuns(*spec.model, spec.options.build))
        spec.settings.task = CountTask();
    spec.model = spec.model->builtFrom ? spec.model->builtFrom : spec.model;
    const bool wantsText =
        spec.settings.judgesValues() && spec.settings.inputs.empty() && spec.model->kind != FileKind::Lent;
    if (const auto text = wantsText ? sampleTextFor(*spec.model) : std::nullopt) {
        spec.settings.inputs = {*text};
        auto* verify = std::get_if<VerifyTask>(&spec.settings.task);
        (verify ? verify->usesSampleText : std::get<TuneTask>(spec.settings.task).usesSampleText) = true;
    }
    return spec;
}

} // namespace

RunJob::RunJob(RunSpec spec, QObject* parent)
    : QObject(parent), m_spec(forModelsFile(std::move(spec))), m_routes(routesFor(m_spec)) {
    if (std::ranges::none_of(m_spec.settings.inputs, isTextInput)) {
        begin();
        return;
    }
    m_texts = std::make_unique<TextInputs>(*m_spec.model, m_spec.settings, m_spec.options.build.python);
    connect(m_texts.get(), &TextInputs::failed, this,
            [this](const Notice& why) { emit failed(m_spec.cannotRun(why)); });
    connect(m_texts.get(), &TextInputs::converted, this, [this](const RunSettings& settings) {
        m_spec.tokenized = settings;
        begin();
    });
}

void RunJob::begin() {
    if (m_routes.front().way == Route::Way::PythonLive)
        takeRoute();
    else if (m_spec.model->hasGraph())
        fitInputs({m_spec.model, m_spec.model->file, m_spec.engineSettings()});
    else
        exportGraph();
}

void RunJob::exportGraph() {
    m_export = std::make_unique<ExportJob>(m_spec.model, m_spec.engineSettings(), m_spec.options);
    connect(m_export.get(), &ExportJob::progressed, this, &RunJob::progressed);
    connect(m_export.get(), &ExportJob::built, this, &RunJob::fitInputs);
    connect(m_export.get(), &ExportJob::failed, this, [this](const Notice& why) {
        // A host may have the Python, the packages or the memory that this machine lacks.
        const bool hostMay = !m_spec.engineSettings().host.empty() && why.code != NoticeCode::NeedsTrust;
        std::erase_if(m_routes, [](const Route& it) { return it.way != Route::Way::PythonLive; });
        goOnAfter(hostMay ? NoticeCode::NeedsPython : why.code, m_spec.cannotRun(why));
    });
}

void RunJob::fitInputs(const RunnableModel& graph) {
    m_graph = graph;
    m_fitting.start(
        [this](const Background::Ticket& ticket) {
            auto& [model, file, settings] = m_graph;
            checkStepSize(m_spec.settings, *model); // the engine's settings lack a forecast's sweep
            if (!model->builtFrom)
                checkRunnable(*model, settings);
            if (std::ranges::any_of(settings.inputs, isImageInput))
                settings.inputs =
                    m_images.converted(settings, model->builtFrom ? readModel(file).signature : model->signature);
            if (settings.tokens && !model->builtFrom)
                settings.inputs = withTokens(*model, settings.inputs, *settings.tokens);
            ticket.post([this] { takeRoute(); });
        },
        [this](const Notice& why) { emit failed(m_spec.cannotRun(why)); });
}

void RunJob::takeRoute(const std::optional<Notice>& earlier) {
    const Attempt* attempt = m_attempts.emplace_back(startAttempt(m_routes.front().way, m_spec, m_graph)).get();
    m_routes.pop_front();
    connect(attempt, &Attempt::progressed, this, &RunJob::progressed);
    connect(attempt, &Attempt::published, this, &RunJob::published);
    connect(attempt, &Attempt::paused, this, &RunJob::paused);
    connect(attempt, &Attempt::succeeded, this, &RunJob::succeeded);
    connect(attempt, &Attempt::refused, this, [this, earlier](const Notice& why) {
        const Notice failure = earlier.value_or(why);
        goOnAfter(failure.code, failure);
    });
    connect(attempt, &Attempt::failed, this, [this, attempt, earlier](const Notice& why) {
        if (attempt->hasPublished())
            return emit failed(why);
        const Notice failure = earlier && gotNoFurther(*earlier, why) ? *earlier : why;
        goOnAfter(failure.code, failure);
    });
}

void RunJob::goOnAfter(NoticeCode code, const Notice& failure) {
    m_routes = routesAfter(code, std::move(m_routes));
    if (m_routes.empty())
        return emit failed(failure);
    logDiagnostic("Another route is taken", failure.text);
    // The worker's advice is the fuller, unless Python builds the model or the user has named the Python.
    const Route::Way way = m_routes.front().way;
    const bool mayStand = way == Route::Way::WorkerWithTorchvision ||
                          (way == Route::Way::PythonOnGraph && m_spec.options.build.python.empty());
    takeRoute(mayStand ? std::optional(failure) : std::nullopt);
}

void RunJob::markStopped() {
    if (!m_attempts.empty())
        m_attempts.back()->publish(Ending::Stopped);
}

} // namespace layerscope
