#include "core/jobs/export_job.h"

#include "core/jobs/helper_request.h"
#include "core/base/error.h"

#include <QCryptographicHash>
#include <QDirIterator>
#include <QJsonArray>
#include <QJsonDocument>

namespace layerscope {

namespace {

/// The first with PyTorch among those that have most of what is wanted.
Interpreter choosePython(const QList<Interpreter>& found, const QList<QStringList>& wanted, const std::string& named) {
    const auto score = [&](const Interpreter& python) {
        const auto has = [&](const QString& module) { return python.packages.contains(module); };
        return has("torch")
                   ? std::count_if(wanted.begin(), wanted.end(),
                                   [&](const auto& group) { return std::any_of(group.begin(), group.end(), has); })
                   : -1;
    };
    const auto best =
        std::max_element(found.begin(), found.end(), [&](const auto& a, const auto& b) { return score(a) < score(b); });
    if (best != found.end() && score(*best) >= 0)
        return *best;
    const std::string next = " Install it (pip install torch torchvision timm transformers), or choose a Python that "
                             "has it, with Run > Python or --python.";
    if (named.empty())
        throw Error("It has no graph, so its costs need a Python with PyTorch, and none was found." + next);
    if (found.at(0).version.isEmpty())
        throw Error(named + " does not run as Python 3.9 or later. Choose another, with Run > Python or --python.");
    throw Error(named + " has no PyTorch." + next);
}

QString hashOf(const QByteArray& bytes) {
    return QCryptographicHash::hash(bytes, QCryptographicHash::Sha256).toHex().left(16);
}

/// So that a new version of the helper makes new graphs.
QString helperHash() {
    QByteArray sources;
    for (const QFileInfo& source :
         QDir(resourcePath("python/layerscope_helper")).entryInfoList({"*.py"}, QDir::Files)) {
        if (QFile file(source.filePath()); file.open(QIODevice::ReadOnly))
            sources += file.readAll();
    }
    return hashOf(sources);
}

} // namespace

ExportJob::ExportJob(std::shared_ptr<const Model> checkpoint, RunSettings settings, WorkerOptions options,
                     QObject* parent)
    : QObject(parent), m_checkpoint(std::move(checkpoint)), m_settings(std::move(settings)),
      m_options(std::move(options)) {
    QTimer::singleShot(0, this, [this] { attempt([this] { findPython(); }); });
}

void ExportJob::attempt(const std::function<void()>& step) {
    try {
        step();
    } catch (const std::exception& error) {
        emit failed(QString::fromStdString("Cannot run " + fileName(m_checkpoint->file) + ": " + error.what()));
    }
}

void ExportJob::findPython() {
    checkBuildable(*m_checkpoint, m_options.build);
    emit progressed({"Looking for Python"});
    const auto wanted = wantedModules(*m_checkpoint, m_options.build);
    const std::string& named = m_options.build.python;
    m_query = std::make_unique<PythonQuery>(named.empty() ? PythonQuery::usualPaths()
                                                          : QStringList(QString::fromStdString(named)),
                                            std::accumulate(wanted.begin(), wanted.end(), QStringList()));
    connect(m_query.get(), &PythonQuery::answered, this, [this, wanted](const QList<Interpreter>& found) {
        attempt([&] { exportWith(choosePython(found, wanted, m_options.build.python)); });
    });
}

/// Under the checkpoint's name, which the worker's messages then use.
QString ExportJob::graphIn(const QString& folder) const {
    return folder + "/" + QString::fromStdString(fileName(m_checkpoint->file));
}

void ExportJob::exportWith(const Interpreter& python) {
    m_python = python;
    QJsonObject request = helperRequest(*m_checkpoint, m_settings, m_options.build);
    request["environment"] =
        QJsonArray{python.path, python.version, python.packages.values().join(' '), helperHash(), graphIn({})};
    m_cache = std::make_unique<ExportCache>(request);
    if (!m_cache->record().isEmpty() && QFile::exists(graphIn(m_cache->entry())))
        return readGraph();

    QDir(m_cache->entry()).removeRecursively();
    const QString draft = m_cache->makeDraft();
    request["graph"] = graphIn(draft);
    request["record"] = ExportCache::recordIn(draft);
    request["index"] = ExportCache::folder() + "/architectures-" +
                       hashOf((python.packages["torchvision"] + python.packages["timm"]).toUtf8()) + ".txt";
    request["tensors"] = tensorPlaces(*m_checkpoint);
    m_helper = std::make_unique<WorkerProcess>(
        WorkerProcess::Command{"Python",
                               python.path,
                               {"-B", resourcePath("python/export_graph.py")},
                               QJsonDocument(request).toJson(QJsonDocument::Compact) + '\n'},
        m_options.patience);
    const auto forward = [this](const Message& message) {
        if (const auto* progress = std::get_if<Progress>(&message))
            QMetaObject::invokeMethod(
                this, [this, step = *progress] { emit progressed(step); }, Qt::QueuedConnection);
    };
    connect(m_helper.get(), &WorkerProcess::received, this, forward, Qt::DirectConnection);
    connect(m_helper.get(), &WorkerProcess::failed, this,
            [this](const WorkerFault& fault) { attempt([&] { throw Error(fault.text()); }); });
    connect(m_helper.get(), &WorkerProcess::succeeded, this, [this] {
        m_cache->commitDraft();
        readGraph();
    });
}

void ExportJob::readGraph() {
    const QJsonObject record = m_cache->record();
    Result result{
        .request = {.task = Task::Run, .file = graphIn(m_cache->entry()).toStdString(), .settings = m_settings}};
    // The graph has the user's inputs as its own. Only a file may hold more than that: a whole data set.
    RunSettings& settings = result.request.settings;
    std::erase_if(settings.inputs, [](const InputSpec& input) { return input.kind != InputKind::File; });
    if (settings.resizesBatch())
        settings.batch = settings.batch.value_or(record["batch"].toInt(1));
    m_reader.start([this, result, record]() mutable {
        std::string cause;
        try {
            result.model = std::make_shared<const Model>(builtModel(m_checkpoint, result.request.file, record));
        } catch (const std::exception& error) {
            cause = error.what();
        }
        QMetaObject::invokeMethod(this, [this, result, cause] {
            if (result.model)
                return emit built(result);
            attempt([&] {
                throw Error("The graph that PyTorch " + m_python.packages["torch"].toStdString() + " in " +
                            m_python.path.toStdString() +
                            " wrote cannot be read here. Choose a Python whose PyTorch is nearer to the LibTorch that "
                            "'devices' names. (" +
                            cause + ")");
            });
        });
    });
}

} // namespace layerscope
