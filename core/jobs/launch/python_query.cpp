#include "core/jobs/launch/python_query.h"

#include "core/jobs/launch/launcher.h"
#include "core/jobs/launch/qt_json.h"
#include "core/store/own_folders.h"

#include <QDir>
#include <QVersionNumber>

namespace layerscope {
namespace {

QStringList activatedPaths() {
    QStringList paths{qEnvironmentVariable("LAYERSCOPE_PYTHON")};
    for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
        if (!qEnvironmentVariableIsEmpty(variable))
            paths << qEnvironmentVariable(variable) + "/bin/python";
    }
    return paths;
}

QVersionNumber torchVersionOf(const Interpreter& python) {
    return QVersionNumber::fromString(python.packages.value("torch"));
}

/// In minor releases.
int distanceFromLibTorch(const Interpreter& python) {
    const auto release = [](const QVersionNumber& version) {
        return 100 * version.majorVersion() + version.minorVersion();
    };
    return std::abs(release(torchVersionOf(python)) - release(QVersionNumber::fromString(LIBTORCH_VERSION)));
}

} // namespace

bool Interpreter::matchesLibTorch() const {
    return torchVersionOf(*this) == QVersionNumber::fromString(LIBTORCH_VERSION);
}

QList<Interpreter> interpretersIn(const nlohmann::json& answers) {
    QList<Interpreter> found;
    QStringList prefixes;
    for (const nlohmann::json& answer : answers) {
        const auto path = fieldOf<QString>(answer, "path");
        const auto version = fieldOf<QString>(answer, "python");
        const QString prefix = fieldOf(answer, "prefix", path) + version;
        if (prefixes.contains(prefix))
            continue;
        prefixes << prefix;
        found << Interpreter{
            path, version, {}, fieldOf<bool>(answer, "accelerated"), fieldOf<QString>(answer, "torchvision_library")};
        for (const auto& [name, itsVersion] : fieldOf<std::map<std::string, QString>>(answer, "packages"))
            found.last().packages[QString::fromStdString(name)] = itsVersion;
    }
    return found;
}

QList<Interpreter> rankedByModules(QList<Interpreter> found, const QList<QStringList>& wanted) {
    const auto score = [&](const Interpreter& python) {
        const auto has = [&](const QString& module) { return python.packages.contains(module); };
        return std::count_if(wanted.begin(), wanted.end(),
                             [&](const auto& group) { return std::any_of(group.begin(), group.end(), has); });
    };
    found.removeIf([](const Interpreter& python) { return !python.packages.contains("torch"); });
    const QStringList activated = activatedPaths();
    std::ranges::stable_sort(found, {}, [&](const Interpreter& python) {
        return std::pair(-score(python), activated.contains(python.path) ? -1 : distanceFromLibTorch(python));
    });
    return found;
}

QStringList PythonQuery::usualPaths() {
    QStringList paths = activatedPaths();
    for (const QString& folder : qEnvironmentVariable("PATH").split(':'))
        paths << folder + (QFile::exists(folder + "/python3") ? "/python3" : "/python");
    const QDir ours(cacheFolder());
    if (QFile list(QDir::homePath() + "/.conda/environments.txt"); list.open(QIODevice::ReadOnly)) {
        for (const QString& prefix : QString(list.readAll()).split('\n', Qt::SkipEmptyParts).mid(0, 20))
            paths << (prefix.startsWith(ours.path()) ? QString() : prefix + "/bin/python");
    }
    for (const QString& name : ours.entryList({"torch-*"}, QDir::Dirs))
        paths << ours.filePath(name + "/bin/python");
    // A relative folder could be the one that a model was downloaded into.
    paths.removeIf([](const QString& path) { return !path.startsWith('/') || !QFileInfo(path).isExecutable(); });
    paths.removeDuplicates();
    return paths;
}

PythonQuery::PythonQuery(const QStringList& paths, const QStringList& modules, QObject* parent) : QObject(parent) {
    for (const QString& path : paths) {
        auto* probe = m_probes.emplace_back(new QProcess(this));
        connect(probe, &QProcess::stateChanged, this, &PythonQuery::concludeIfDone, Qt::QueuedConnection);
        probe->start(path, QStringList{"-B", resourcePath("python/probe.py")} + modules, QIODevice::ReadOnly);
    }
    connect(&m_timeout, &QTimer::timeout, this, [this] {
        for (QProcess* probe : std::as_const(m_probes))
            probe->kill();
    });
    m_timeout.start(std::chrono::seconds(30));
    QMetaObject::invokeMethod(this, &PythonQuery::concludeIfDone, Qt::QueuedConnection);
}

PythonQuery::~PythonQuery() {
    for (QProcess* probe : std::as_const(m_probes)) {
        probe->kill();
        probe->waitForFinished();
    }
}

void PythonQuery::concludeIfDone() {
    const auto runs = [](const QProcess* probe) { return probe->state() != QProcess::NotRunning; };
    if (!m_timeout.isActive() || std::any_of(m_probes.cbegin(), m_probes.cend(), runs))
        return;
    m_timeout.stop();
    nlohmann::json answers;
    for (QProcess* probe : std::as_const(m_probes)) {
        answers.push_back(answerIn(probe->readAllStandardOutput().trimmed().split('\n').constLast()));
        answers.back()["path"] = probe->program();
    }
    emit answered(interpretersIn(answers));
}

} // namespace layerscope
