// Starts a program, carries bytes to and from it, and makes sure that it ends. It knows nothing of the protocol.
#pragma once

#include <QProcess>

#include <string>

namespace layerscope {

struct Invocation {
    /// As the start of a sentence: "The worker".
    std::string name;
    QString program;
    QStringList arguments;
};

/// The layerscope-worker beside this program, or the one that LAYERSCOPE_WORKER names.
Invocation workerInvocation();

/// A file under share/layerscope, beside the folder of the programs.
QString resourcePath(const QString& name);

struct ProcessEnd {
    enum class How { NotStarted, Exited, Signalled };

    How how = How::Exited;
    /// Its exit status, or the signal.
    int code = 0;
    /// Why it did not start, or else the last line of its standard error.
    std::string detail;
};

/// Destroying it kills the program, and no signal comes after that. What the program prints on standard error goes to
/// the diagnostic log.
class Launcher : public QObject {
    Q_OBJECT

public:
    explicit Launcher(Invocation invocation);
    ~Launcher() override;

    const Invocation& invocation() const { return m_invocation; }

    void start();
    void write(const std::string& bytes);
    void closeInput();
    /// Asks the program to end, and a moment later insists.
    void terminate();

signals:
    void lineRead(const QByteArray& line);
    /// After its last line.
    void ended(const layerscope::ProcessEnd& end);

private:
    void readLines();
    void readErrorOutput();
    void conclude();

    Invocation m_invocation;
    QProcess m_process;
    QByteArray m_errorTail;
    qsizetype m_errorBytes = 0;
};

} // namespace layerscope
