// One ssh to a host, which carries any number of calls to the agent there. resources/python/layerscope/host is that.
#pragma once

#include "core/base/notice.h"

#include <QPointer>
#include <QProcess>
#include <QTimer>

#include <nlohmann/json_fwd.hpp>

#include <map>
#include <memory>

namespace layerscope {

/// How a host is reached.
struct Login {
    std::string host;
    /// The agent runs in this Python if the host has no usual one.
    std::string python;
    /// False for what the user has not just asked for.
    bool mayPrompt = true;
};

class HostLink;

/// One call of a service of the agent. Destroying it cancels it, and whatever it has started there ends.
class HostCall : public QObject {
    Q_OBJECT

public:
    /// It logs in unless there is a link already. Its signals come from the event loop.
    HostCall(const Login& login, const QString& service, const nlohmann::json& arguments);
    ~HostCall() override;

    void send(const QByteArray& payload);

signals:
    void received(const nlohmann::json& fields, const QByteArray& payload);
    /// Exactly one of these comes last. A slot may call deleteLater(), but not destroy the call.
    void succeeded(const nlohmann::json& result);
    void failed(const layerscope::Notice& notice);

private:
    QPointer<HostLink> m_link;
    int m_number = 0;
};

/// It stays open, so that the user answers a prompt once. When it ends, the agent ends all that it has started.
class HostLink : public QObject {
    Q_OBJECT

public:
    /// Waits a moment for each agent to clean up. They close by themselves with the application.
    static void closeAll();
    ~HostLink() override;

private:
    friend class HostCall;
    explicit HostLink(const Login& login);
    static HostLink* to(const Login& login);

    void start();
    void write(nlohmann::json header, const QByteArray& payload = {});
    void readGreeting();
    void readFrames();
    void dispatch(const nlohmann::json& header, const QByteArray& payload);
    void beat();
    void conclude(int status);
    void end(const Notice& why);

    const Login m_login;
    QProcess m_ssh;
    bool m_greeted = false;
    /// Frames that wait for the greeting.
    QByteArray m_unsent;
    /// What came before the greeting, and on standard error.
    QByteArray m_noise;
    QByteArray m_errors;
    /// The first line of the frame whose bytes are awaited.
    QByteArray m_header;
    QTimer m_heart;
    int m_silentBeats = 0;
    std::map<int, HostCall*> m_calls;
    int m_lastNumber = 0;
};

} // namespace layerscope
