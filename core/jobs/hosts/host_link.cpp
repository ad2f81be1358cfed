#include "core/jobs/hosts/host_link.h"

#include "core/base/error.h"
#include "core/base/terminal_text.h"
#include "core/jobs/hosts/ssh_command.h"
#include "core/jobs/launch/diagnostic_log.h"
#include "core/jobs/launch/launcher.h"
#include "core/jobs/launch/qt_json.h"

#include <QCoreApplication>
#include <QFile>

namespace layerscope {
namespace {

constexpr std::chrono::seconds beatInterval(5);
/// The agent gives up after 60 s.
constexpr int mostSilentBeats = 9;
constexpr qsizetype mostKeptBytes = 1 << 14;

QByteArray resourceBytes(const QString& name) {
    QFile file(resourcePath("python/" + name));
    return file.open(QIODevice::ReadOnly) ? file.readAll() : QByteArray();
}

/// Each after those that it imports.
QByteArray agentSources() {
    std::vector<std::array<QString, 2>> modules{{"layerscope_host", ""}};
    for (const QString name : {"link", "login", "cache", "pythons", "slurm", "processes", "scripts", "files", "agent"})
        modules.push_back({"layerscope_host." + name, resourceBytes("layerscope/host/" + name + ".py")});
    return QByteArray::fromStdString(jsonText(modules) + '\n');
}

QList<HostLink*> openLinks() {
    return QCoreApplication::instance()->findChildren<HostLink*>(Qt::FindDirectChildrenOnly);
}

} // namespace

HostCall::HostCall(const Login& login, const QString& service, const nlohmann::json& arguments)
    : m_link(HostLink::to(login)), m_number(++m_link->m_lastNumber) {
    m_link->m_calls[m_number] = this;
    m_link->write({{"call", m_number}, {"service", service}, {"arguments", arguments}});
}

HostCall::~HostCall() {
    if (!m_link || m_link->m_calls.erase(m_number) == 0)
        return;
    m_link->write({{"call", m_number}, {"cancel", true}});
    if (!m_link->m_greeted && m_link->m_calls.empty()) // and with it goes a prompt that is still open
        m_link->end({});
}

void HostCall::send(const QByteArray& payload) {
    if (m_link && m_link->m_calls.contains(m_number))
        m_link->write({{"call", m_number}}, payload);
}

HostLink* HostLink::to(const Login& login) {
    for (HostLink* link : openLinks()) {
        if (link->objectName().toStdString() == login.host &&
            (link->m_greeted || link->m_login.mayPrompt || !login.mayPrompt))
            return link;
    }
    return new HostLink(login);
}

void HostLink::closeAll() {
    qDeleteAll(openLinks());
}

HostLink::HostLink(const Login& login) : QObject(QCoreApplication::instance()), m_login(login) {
    setObjectName(QString::fromStdString(login.host));
    connect(&m_ssh, &QProcess::readyReadStandardOutput, this, [this] {
        m_silentBeats = 0;
        if (!m_heart.isActive()) // until the host has spoken, the user may be at a prompt
            m_heart.start(beatInterval);
        readGreeting();
        readFrames();
    });
    connect(&m_ssh, &QProcess::readyReadStandardError, this, [this] {
        const QByteArray printed = m_ssh.readAllStandardError();
        logDiagnostic("ssh to " + m_login.host + " printed", printed.left(mostKeptBytes).toStdString());
        m_errors = (m_errors + printed).right(mostKeptBytes);
    });
    connect(&m_ssh, &QProcess::finished, this, &HostLink::conclude);
    connect(&m_heart, &QTimer::timeout, this, &HostLink::beat);
    QTimer::singleShot(0, this, &HostLink::start);
}

HostLink::~HostLink() {
    m_ssh.disconnect(this);
    m_ssh.closeWriteChannel();
    if (m_ssh.state() != QProcess::NotRunning && !(m_greeted && m_ssh.waitForFinished(3000))) {
        m_ssh.terminate();
        m_ssh.waitForFinished(1000);
    }
}

void HostLink::start() {
    try {
        checkHostName(m_login.host);
    } catch (const Error& error) {
        return end({NoticeCode::LinkFailed, error.what()});
    }
    prepareSsh(m_ssh, m_login.host, m_login.mayPrompt);
    logDiagnostic("ssh to " + m_login.host, "starts as " + m_ssh.arguments().mid(1).join(' ').toStdString());
    m_ssh.start();
    // In braces, so that sh has read all of it before the agent reads on.
    m_ssh.write("{\nnamed=" + shellWord(QString::fromStdString(m_login.python)).toUtf8() + '\n' +
                resourceBytes("start_agent.sh") + "}\n");
}

void HostLink::write(nlohmann::json header, const QByteArray& payload) {
    header["bytes"] = payload.size();
    const QByteArray frame = QByteArray::fromStdString(jsonText(header) + '\n') + payload;
    if (m_greeted)
        m_ssh.write(frame);
    else
        m_unsent += frame;
}

void HostLink::readGreeting() {
    while (!m_greeted && m_ssh.canReadLine()) {
        const QByteArray line = m_ssh.readLine();
        m_greeted = line.trimmed() == "layerscope-agent";
        if (m_greeted)
            m_ssh.write(agentSources() + std::exchange(m_unsent, {}));
        else
            m_noise = (m_noise + line).right(mostKeptBytes);
        if (m_greeted && !m_noise.trimmed().isEmpty())
            logDiagnostic(m_login.host + " printed at the login", m_noise.toStdString());
    }
}

void HostLink::readFrames() {
    while (m_greeted) {
        if (m_header.isEmpty() && !m_ssh.canReadLine())
            return;
        if (m_header.isEmpty())
            m_header = m_ssh.readLine();
        const nlohmann::json header = answerIn(m_header);
        const auto bytes = fieldOf<qint64>(header, "bytes");
        if (m_ssh.bytesAvailable() < bytes)
            return;
        m_header.clear();
        dispatch(header, m_ssh.read(bytes));
    }
}

void HostLink::dispatch(const nlohmann::json& header, const QByteArray& payload) {
    const auto found = m_calls.find(fieldOf<int>(header, "call"));
    if (found == m_calls.end())
        return;
    HostCall* call = found->second;
    if (!header.contains("done") && !header.contains("refused"))
        return emit call->received(header, payload);
    m_calls.erase(found);
    if (header.contains("done"))
        return emit call->succeeded(header["done"]);
    emit call->failed({.text = m_login.host + " " + withoutEscapes(fieldOf<std::string>(header, "refused")),
                       .remedy = valueNamed<Remedy>(fieldOf<std::string>(header, "remedy")).value_or(Remedy::None)});
}

/// Beats are counted rather than seconds, so that a while in which this process was busy is not held against the host.
void HostLink::beat() {
    if (++m_silentBeats > mostSilentBeats)
        conclude(0);
    else if (m_greeted)
        write({{"call", 0}, {"ping", true}});
}

void HostLink::conclude(int status) {
    m_errors += m_ssh.readAllStandardError();
    if (!m_greeted)
        return end(loginFailure(m_login.host, status, m_errors, m_noise + m_ssh.readAllStandardOutput()));
    end({NoticeCode::LinkFailed, "The link to " + m_login.host +
                                     " was lost, and what Layerscope ran there is stopped. "
                                     "Check your network, and try again."});
}

void HostLink::end(const Notice& why) {
    logDiagnostic("ssh to " + m_login.host, "has ended. " + why.text);
    setObjectName({}); // the next call logs in again
    m_greeted = false;
    m_heart.stop();
    m_ssh.disconnect(this);
    deleteLater();
    while (!m_calls.empty()) // a slot may destroy other calls
        emit m_calls.extract(m_calls.begin()).mapped()->failed(why);
}

} // namespace layerscope
