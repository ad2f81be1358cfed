#include "core/jobs/launcher.h"

#include "core/jobs/diagnostic_log.h"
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

QString resourcePath(const QString& name) {
    return QDir::cleanPath(QCoreApplication::applicationDirPath() + "/../share/layerscope/" + name);
}

Launcher::Launcher(Invocation invocation) : m_invocation(std::move(invocation)) {
    connect(&m_process, &QProcess::readyReadStandardOutput, this, &Launcher::readLines);
    connect(&m_process, &QProcess::readyReadStandardError, this, &Launcher::readErrorOutput);
    connect(&m_process, &QProcess::finished, this, &Launcher::conclude);
    connect(&m_process, &QProcess::errorOccurred, this, [this](QProcess::ProcessError error) {
        if (error != QProcess::FailedToStart)
            return;
        logDiagnostic(m_invocation.name, "did not start: " + m_process.errorString().toStdString());
        emit ended({ProcessEnd::How::NotStarted, 0, m_process.errorString().toStdString()});
    });
}

Launcher::~Launcher() {
    m_process.disconnect(this);
    if (m_process.state() != QProcess::NotRunning)
        logDiagnostic(m_invocation.name, "was stopped");
    m_process.kill();
    m_process.waitForFinished();
}

void Launcher::start() {
    logDiagnostic(m_invocation.name,
                  "starts as " + (QStringList(m_invocation.program) + m_invocation.arguments).join(' ').toStdString());
    m_process.start(m_invocation.program, m_invocation.arguments);
}

void Launcher::write(const std::string& bytes) {
    if (m_process.state() != QProcess::NotRunning)
        m_process.write(bytes.data(), std::ssize(bytes));
}

void Launcher::closeInput() {
    m_process.closeWriteChannel();
}

void Launcher::terminate() {
    m_process.terminate();
    QTimer::singleShot(std::chrono::seconds(1), &m_process, &QProcess::kill);
}

void Launcher::readLines() {
    while (m_process.canReadLine())
        emit lineRead(m_process.readLine());
}

void Launcher::readErrorOutput() {
    const QByteArray printed = m_process.readAllStandardError();
    if (m_errorBytes < loggedStart && !printed.isEmpty())
        logDiagnostic(m_invocation.name + " printed", printed.left(loggedStart - m_errorBytes).toStdString());
    m_errorBytes += printed.size();
    m_errorTail = (m_errorTail + printed).right(loggedEnd);
}

void Launcher::conclude() {
    readLines();
    readErrorOutput();
    if (m_errorBytes > loggedStart)
        logDiagnostic(m_invocation.name + " printed last", m_errorTail.right(m_errorBytes - loggedStart).toStdString());
    const bool exited = m_process.exitStatus() == QProcess::NormalExit;
    const int code = m_process.exitCode(); // after a crash, the signal
    logDiagnostic(m_invocation.name,
                  exited ? "ended with status " + std::to_string(code) : "died: " + signalName(code));
    emit ended({exited ? ProcessEnd::How::Exited : ProcessEnd::How::Signalled, code,
                m_errorTail.trimmed().split('\n').constLast().right(2000).toStdString()});
}

} // namespace layerscope
