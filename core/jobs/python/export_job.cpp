#include "core/jobs/python/export_job.h"

#include "core/base/error.h"
#include "core/formats/read_model.h"
#include "core/jobs/launch/diagnostic_log.h"
#include "core/jobs/python/helper_request.h"
#include "core/jobs/python/preconditions.h"
#include "core/jobs/python/tensor_places.h"
#include "core/model/layers/input_binding.h"
#include "core/model/layers/size_limits.h"
#include "core/platform/machine.h"

#include <QCryptographicHash>
#include <QDir>
#include <QTimer>

namespace layerscope {

namespace {

QString hashOf(const QByteArray& bytes) {
    return QCryptographicHash::hash(bytes, QCryptographicHash::Sha256).toHex().left(16);
}

/// So that a new version of the helper makes new graphs.
QString helperHash() {
    QByteArray sources;
    for (const QFileInfo& source :
         QDir(resourcePath("python/layerscope/helper")).entryInfoList({"*.py"}, QDir::Files)) {
        if (QFile file(source.filePath()); file.open(QIODevice::ReadOnly))
            sources += file.readAll();
    }
    return hashOf(sources);
}

void checkLengthAsked(const RunSettings& settings, const Built& report) {
    if (settings.as<ForecastTask>())
        checkTextLength(settings.tokens.value_or(0), report.record.longestText);
}

/// Unset if the graph does not take so many tokens.
std::optional<Inputs> inputsOfLength(const Model& graph, const Inputs& given, std::int64_t tokens) {
    try {
        return bindInputs(graph, withTokens(graph, given, tokens));
    } catch (const Error&) {
        return std::nullopt;
    }
}

} // namespace

ExportJob::ExportJob(std::shared_ptr<const Model> checkpoint, RunSettings settings, JobOptions options)
    : m_checkpoint(std::move(checkpoint)), m_settings(std::move(settings)), m_options(std::move(options)) {
    attempt([this](const Background::Ticket& ticket) {
        checkBuildable(*m_checkpoint, m_settings, m_options.build);
        if (loadsWeightsHere(m_settings) || (!m_settings.host.empty() && !m_options.host.shapesOnly))
            checkMemory(*m_checkpoint);
        ticket.post([this] { findPython(); });
    });
}

void ExportJob::attempt(Background::Work step) {
    m_background.start(std::move(step), std::bind_front(&ExportJob::failed, this));
}

void ExportJob::findPython() {
    emit progressed({"Looking for Python"});
    m_search = std::make_unique<PythonSearch>(Login{.python = m_options.build.python},
                                              wantedModules(*m_checkpoint, m_options.build));
    connect(m_search.get(), &PythonSearch::failed, this, [this](const Notice& why) {
        emit failed(Error(why).withPrefix("It has no graph, so its costs need Python. ").notice());
    });
    connect(m_search.get(), &PythonSearch::found, this, [this](const QList<Interpreter>& found) {
        m_python = found.first();
        attempt(std::bind_front(&ExportJob::lookInCache, this));
    });
}

void ExportJob::lookInCache(const Background::Ticket& ticket) {
    HelperRequest request = helperRequest(*m_checkpoint, m_settings, m_options, /*scalesImages=*/true);
    request.anyLength = m_anyLength;
    request.anyBatch &=
        m_anyLength || !m_settings.serving(); // serving traces one sequence, and fixed sizes are quicker
    request.tokens = m_anyLength ? std::nullopt : request.tokens;
    // The graph has the checkpoint's name, which the worker's messages then use.
    const QString graphName = QString::fromStdString(fileName(m_checkpoint->file)).left(120);
    for (const QString& part :
         {m_python.path, m_python.version, m_python.packages.values().join(' '), helperHash(), graphName})
        request.environment.push_back(part.toStdString());
    m_cache = std::make_unique<ExportCache>(encode(request), graphName);
    if (const auto report = m_cache->find()) {
        checkLengthAsked(m_settings, *report);
        try {
            return useGraph(*report, ticket);
        } catch (const Error& damage) {
            if (damage.notice().code == NoticeCode::NeedsBase)
                throw;
            logDiagnostic("The cache drops an entry", damage.what());
        }
    }
    m_cache->discard();
    request.graph = m_cache->makeDraft().toStdString();
    request.index =
        (ExportCache::folder() + "/architectures-" +
         hashOf((m_python.packages.value("torchvision") + m_python.packages.value("timm")).toUtf8()) + ".txt")
            .toStdString();
    addTensorPlaces(request, *m_checkpoint);
    request.weightsFitInMemory = !memoryShortage(*m_checkpoint);
    request.availableBytes = availableMemoryBytes();
    ticket.post([this, line = encode(request)] { startHelper(line); });
}

void ExportJob::startHelper(const std::string& request) {
    const Invocation helper = pythonInvocation(m_python.path, "export_graph.py");
    const auto receive = [this](const Message& message, std::string_view /*line*/, const Background::Ticket& ticket) {
        if (const auto* progress = std::get_if<Progress>(&message))
            ticket.post([this, step = *progress] { emit progressed(step); });
        else if (const auto* report = std::get_if<Built>(&message))
            m_report = *report;
    };
    m_helper =
        std::make_unique<MessageStream>(std::make_unique<LocalLauncher>(helper),
                                        MessageStream::Opening{"build", request, false, m_options.timeout}, receive);
    connect(m_helper.get(), &MessageStream::failed, this, [this](const StreamFault& fault) {
        if (m_anyLength && m_settings.tokens && fault.notice().remedy == Remedy::EnterInput)
            exportAtOneLength();
        else
            emit failed(fault.notice());
    });
    connect(m_helper.get(), &MessageStream::succeeded, this,
            [this] { attempt(std::bind_front(&ExportJob::keepGraph, this)); });
}

void ExportJob::keepGraph(const Background::Ticket& ticket) {
    checkUnchanged(*m_checkpoint); // or the graph might have another file's weights
    m_cache->commitDraft(m_report);
    checkLengthAsked(m_settings, m_report);
    try {
        useGraph(m_report, ticket);
    } catch (const Error& error) {
        if (error.notice().code == NoticeCode::NeedsBase)
            throw;
        m_cache->discard();
        throw Error(
            "The graph that PyTorch " + m_python.packages.value("torch").toStdString() + " in " +
                m_python.path.toStdString() +
                " wrote cannot be read here. Choose a Python whose PyTorch is nearer to Layerscope's LibTorch. (" +
                error.what() + ")",
            Remedy::ChoosePython);
    }
}

void ExportJob::useGraph(const Built& report, const Background::Ticket& ticket) {
    RunnableModel result{.graph = m_cache->graph().toStdString(), .settings = settingsForBuilt(m_settings, report)};
    const Model graph = readModel(result.graph);
    constexpr std::int64_t usualContext = 4096;
    const std::int64_t longest =
        report.record.longestText > 0 ? report.record.longestText : std::numeric_limits<int>::max();
    if (m_anyLength && (m_settings.tokens || (m_settings.serving() && m_settings.inputs.empty()))) {
        const std::int64_t tokens = m_settings.tokens.value_or(std::min(usualContext, longest));
        const auto inputs = inputsOfLength(graph, result.settings.inputs, tokens);
        if (!inputs && (m_settings.tokens || report.record.longestText > 0)) {
            return ticket.post([this, tokens] {
                m_settings.tokens = static_cast<int>(tokens);
                exportAtOneLength();
            });
        }
        result.settings.inputs = inputs.value_or(result.settings.inputs);
    }
    result.model = std::make_shared<const Model>(builtModel(m_checkpoint, graph.tree, report));
    ticket.post([this, result] { emit built(result); });
}

void ExportJob::exportAtOneLength() {
    m_anyLength = false;
    QTimer::singleShot(0, this, [this] { // not from within the helper's own signal
        m_helper.reset();
        attempt(std::bind_front(&ExportJob::lookInCache, this));
    });
}

} // namespace layerscope
