// Starts a program, carries bytes to and from it, and makes sure that it ends. It knows nothing of the protocol.
#pragma once

#include "core/base/notice.h"

#include <QProcess>

#include <string>

namespace layerscope {

struct Invocation {
    /// As the start of a sentence: "The worker".
    std::string name;
    QString program;
    QStringList arguments;
    /// What to do if it does not start.
    std::string advice = "Build or install Layerscope again.";
};

/// The layerscope-worker beside this program, or the one that LAYERSCOPE_WORKER names.
Invocation workerInvocation();

/// The socket on which the Python that has started this program lends its modules; "" if there is none.
QString lenderSocket();

/// One of Layerscope's scripts, in `python`. The Python that lends modules runs it itself, so that gets only a relay.
Invocation pythonInvocation(const QString& python, const QString& script);

/// A file under share/layerscope, beside the folder of the programs.
QString resourcePath(const QString& name);

struct ProcessEnd {
    /// Lost is for one on a host that has refused it, or whose link has gone.
    enum class How { NotStarted, Exited, Signalled, Lost };

    How how = How::Exited;
    /// Its exit status, or the signal.
    int code = 0;
    /// Why it did not start, or else the last line of its standard error.
    std::string detail;
    /// Why it is lost.
    Notice loss;
};

/// Destroying it kills the program, and no signal comes after that. What the program prints on standard error goes to
/// the diagnostic log.
class Launcher : public QObject {
    Q_OBJECT

public:
    explicit Launcher(Invocation invocation) : m_invocation(std::move(invocation)) {}

    const Invocation& invocation() const { return m_invocation; }

    virtual void start() = 0;
    virtual void write(const std::string& bytes) = 0;
    virtual void closeInput() = 0;
    /// Asks the program to end, and a moment later insists.
    virtual void terminate() = 0;

signals:
    /// It has not started yet, and may not for long, as in a queue.
    void waiting(const QString& why);
    void lineRead(const QByteArray& line);
    /// After its last line.
    void ended(const layerscope::ProcessEnd& end);

protected:
    void logStart() const;
    void takeOutput(const QByteArray& printed);
    void takeErrorOutput(const QByteArray& printed);
    /// `code` is the exit status, or the signal.
    void conclude(bool exited, int code);

private:
    Invocation m_invocation;
    /// As much of the next line as has come.
    QByteArray m_line;
    QByteArray m_errorTail;
    qsizetype m_errorBytes = 0;
};

/// For a program on this machine.
class LocalLauncher : public Launcher {
public:
    explicit LocalLauncher(Invocation invocation);
    ~LocalLauncher() override;

    void start() override;
    void write(const std::string& bytes) override;
    void closeInput() override;
    void terminate() override;

private:
    QProcess m_process;
};

} // namespace layerscope
