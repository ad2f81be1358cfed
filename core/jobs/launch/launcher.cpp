#include "core/jobs/launch/launcher.h"

#include "core/base/terminal_text.h"
#include "core/jobs/launch/diagnostic_log.h"
#include "core/platform/signals.h"

#include <QCoreApplication>
#include <QDir>
#include <QTimer>

namespace layerscope {
namespace {

// Of a program that prints without end, the log gets only this much from the start and from the end.
constexpr qsizetype loggedStart = 1 << 16;
constexpr qsizetype loggedEnd = 1 << 13;

} // namespace

Invocation workerInvocation() {
    const QString named = qEnvironmentVariable("LAYERSCOPE_WORKER");
    return {"The worker", named.isEmpty() ? QCoreApplication::applicationDirPath() + "/layerscope-worker" : named};
}

QString lenderSocket() {
    return qEnvironmentVariable("LAYERSCOPE_LENDER");
}

Invocation pythonInvocation(const QString& python, const QString& script) {
    // The scripts' folder may be read-only, or a checkout, so no bytecode is written.
    return {"Python", python,
            lenderSocket().isEmpty() ? QStringList{"-B", resourcePath("python/" + script)}
                                     : QStringList{"-IS", resourcePath("python/relay.py"), lenderSocket(), script},
            "Choose another Python."};
}

QString resourcePath(const QString& name) {
    return QDir::cleanPath(QCoreApplication::applicationDirPath() + "/../share/layerscope/" + name);
}

void Launcher::logStart() const {
    logDiagnostic(m_invocation.name,
                  "starts as " + (QStringList(m_invocation.program) + m_invocation.arguments).join(' ').toStdString());
}

void Launcher::takeOutput(const QByteArray& printed) {
    qsizetype start = 0;
    for (qsizetype end = 0; (end = printed.indexOf('\n', start) + 1) > 0; start = end) {
        m_line += printed.sliced(start, end - start);
        emit lineRead(std::exchange(m_line, {}));
    }
    m_line += printed.sliced(start);
}

void Launcher::takeErrorOutput(const QByteArray& printed) {
    if (m_errorBytes < loggedStart && !printed.isEmpty())
        logDiagnostic(m_invocation.name + " printed", printed.left(loggedStart - m_errorBytes).toStdString());
    m_errorBytes += printed.size();
    m_errorTail = (m_errorTail + printed).right(loggedEnd);
}

void Launcher::conclude(bool exited, int code) {
    if (m_errorBytes > loggedStart)
        logDiagnostic(m_invocation.name + " printed last", m_errorTail.right(m_errorBytes - loggedStart).toStdString());
    logDiagnostic(m_invocation.name,
                  exited ? "ended with status " + std::to_string(code) : "died: " + signalName(code));
    // srun's last line only says that it failed, and the one before says why.
    const QByteArrayList lines =
        QByteArray::fromStdString(withoutEscapes(m_errorTail.toStdString())).trimmed().split('\n');
    const qsizetype shown = lines.constLast().startsWith("srun:") ? std::min<qsizetype>(lines.size(), 3) : 1;
    emit ended({exited ? ProcessEnd::How::Exited : ProcessEnd::How::Signalled, code,
                lines.last(shown).join(' ').right(2000).toStdString()});
}

LocalLauncher::LocalLauncher(Invocation invocation) : Launcher(std::move(invocation)) {
    connect(&m_process, &QProcess::readyReadStandardOutput, this, [this] { takeOutput(m_process.readAll()); });
    connect(&m_process, &QProcess::readyReadStandardError, this,
            [this] { takeErrorOutput(m_process.readAllStandardError()); });
    connect(&m_process, &QProcess::finished, this, [this] {
        takeOutput(m_process.readAll());
        takeErrorOutput(m_process.readAllStandardError());
        conclude(m_process.exitStatus() == QProcess::NormalExit, m_process.exitCode()); // after a crash, the signal
    });
    connect(&m_process, &QProcess::errorOccurred, this, [this](QProcess::ProcessError error) {
        if (error != QProcess::FailedToStart)
            return;
        logDiagnostic(this->invocation().name, "did not start: " + m_process.errorString().toStdString());
        emit ended({ProcessEnd::How::NotStarted, 0, m_process.errorString().toStdString()});
    });
}

LocalLauncher::~LocalLauncher() {
    m_process.disconnect(this);
    if (m_process.state() != QProcess::NotRunning)
        logDiagnostic(invocation().name, "was stopped");
    m_process.kill();
    m_process.waitForFinished();
}

void LocalLauncher::start() {
    logStart();
    m_process.start(invocation().program, invocation().arguments);
}

void LocalLauncher::write(const std::string& bytes) {
    if (m_process.state() != QProcess::NotRunning)
        m_process.write(bytes.data(), std::ssize(bytes));
}

void LocalLauncher::closeInput() {
    m_process.closeWriteChannel();
}

void LocalLauncher::terminate() {
    m_process.terminate();
    QTimer::singleShot(std::chrono::seconds(1), &m_process, &QProcess::kill);
}

} // namespace layerscope
