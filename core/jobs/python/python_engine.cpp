#include "core/jobs/python/python_engine.h"

#include "core/jobs/hosts/host_launcher.h"
#include "core/jobs/python/export_cache.h"

#include <QFileInfo>

namespace layerscope {

PythonEngine::PythonEngine(Spec spec, MessageStream::Receiver receiver)
    : m_spec(std::move(spec)), m_receiver(std::move(receiver)) {
    if (!lenderSocket().isEmpty()) { // that Python is running already
        const Interpreter lender{QString::fromStdString(login().python)};
        QTimer::singleShot(0, this, [this, lender] { choose({lender}); });
        return;
    }
    m_search = std::make_unique<PythonSearch>(login(), m_spec.modules);
    for (const std::string& library : m_spec.options.libraries) {
        if (QFileInfo::exists(QString::fromStdString(library))) // else it may be a path on the host
            m_spec.uploads.append({QString::fromStdString(library)});
    }
    connect(m_search.get(), &PythonSearch::progressed, this, &PythonEngine::progressed);
    connect(m_search.get(), &PythonSearch::found, this, &PythonEngine::choose);
    connect(m_search.get(), &PythonSearch::failed, this, &PythonEngine::fail);
}

Login PythonEngine::login() const {
    const JobOptions& options = m_spec.options;
    return {m_spec.host, !m_spec.host.empty()           ? options.host.python
                         : options.devicePython.empty() ? options.build.python
                                                        : options.devicePython};
}

void PythonEngine::answer(const std::string& line) {
    m_streams.back()->answer(line);
}

std::string PythonEngine::find(const std::string& path) const {
    const auto found = m_pathsThere.find(path);
    return found == m_pathsThere.end() ? path : found->second;
}

void PythonEngine::choose(QList<Interpreter> pythons) {
    const auto others = std::stable_partition(pythons.begin(), pythons.end(), [this](const Interpreter& python) {
        return python.accelerated || !m_spec.needsAccelerator;
    });
    // One that is not built for it can still say so, and a library may add a device to it.
    const bool isAskedAnyway =
        !login().python.empty() || !m_spec.host.empty() || !m_spec.options.libraries.empty() || m_spec.isOnlyEngine;
    if (others == pythons.begin() && !isAskedAnyway)
        return fail({NoticeCode::NoPython, "Every PyTorch that was found here is built for the CPU alone.",
                     Remedy::ChoosePython});
    m_pythons = pythons.first(std::max<qsizetype>(others - pythons.begin(), 1));
    if (m_spec.host.empty() || m_spec.uploads.isEmpty())
        return tryNextPython();

    emit progressed({"Checking which files " + m_spec.host + " has"});
    m_upload = std::make_unique<Upload>(login(), m_spec.uploads);
    connect(m_upload.get(), &Upload::progressed, this, &PythonEngine::progressed);
    connect(m_upload.get(), &Upload::failed, this, &PythonEngine::fail);
    connect(m_upload.get(), &Upload::succeeded, this, [this](const QStringList& paths) {
        for (qsizetype i = 0; i < paths.size(); ++i)
            m_pathsThere[m_spec.uploads[i].path.toStdString()] = paths[i].toStdString();
        tryNextPython();
    });
}

void PythonEngine::tryNextPython() {
    const bool isHere = m_spec.host.empty();
    const QString& python = m_pythons.at(m_tried++).path;
    const Invocation invocation =
        isHere
            ? pythonInvocation(python, "run_engine.py")
            : Invocation{
                  "Python on " + m_spec.host, python, {m_search->code() + "/run_engine.py"}, "Choose another Python."};
    const std::string request = m_spec.request([this](const std::string& path) { return find(path); },
                                               (isHere ? ExportCache::folder() : m_search->code()).toStdString());
    std::unique_ptr<Launcher> launcher =
        isHere ? std::unique_ptr<Launcher>(new LocalLauncher(invocation))
               : std::make_unique<HostLauncher>(invocation, login(), m_spec.options.host.srun);
    const auto& stream = m_streams.emplace_back(std::make_unique<MessageStream>(
        std::move(launcher), MessageStream::Opening{m_spec.capability, request, true, m_spec.options.timeout},
        m_receiver));
    connect(stream.get(), &MessageStream::waiting, this,
            [this](const QString& why) { emit progressed({.stage = why.toStdString(), .isWaiting = true}); });
    connect(stream.get(), &MessageStream::succeeded, this, &PythonEngine::succeeded);
    connect(stream.get(), &MessageStream::failed, this, [this](const StreamFault& fault) {
        const bool lacksDevice = fault.failure && (fault.failure->notice.code == NoticeCode::NoSuchDevice ||
                                                   fault.failure->kind == FailureKind::NoKernels);
        if (lacksDevice && m_tried < m_pythons.size())
            tryNextPython();
        else
            emit failed(fault);
    });
}

void PythonEngine::fail(const Notice& notice) {
    emit failed({Failure{.notice = notice}});
}

} // namespace layerscope
