// One conversation with an engine: its greeting, the request, its messages, and how it ended.
#pragma once

#include "core/jobs/launch/background.h"
#include "core/jobs/launch/launcher.h"
#include "core/protocol/messages.h"

#include <QTimer>

#include <chrono>

namespace layerscope {

/// How a conversation ended, if it was not with Done.
struct StreamFault {
    /// What the engine itself reported, if anything. For a signal this holds only the place.
    std::optional<Failure> failure;
    /// "The worker crashed (...)"; empty if `failure` says it all.
    std::string what;
    /// What to do about `what`.
    Notice advice;
    /// `failure` is what the receiver has thrown, and not the engine's.
    bool isReceivers = false;

    /// `where` is put after `what`.
    Notice notice(const std::string& where = "") const;
};

/// Destroying it ends the engine, and nothing is received after that.
class MessageStream : public QObject {
    Q_OBJECT

public:
    struct Opening {
        /// The engine must name it in its greeting.
        std::string capability;
        /// The first line that it is sent.
        std::string request;
        /// Whether its input stays open for answers to Ready.
        bool interactive = false;
        /// It is ended after this long without a line; zero waits for ever.
        std::chrono::seconds timeout{0};
    };

    /// Gets every message but Failure and Done, with the line that it came in. It runs in the background, one message
    /// at a time, so it may do slow work on a large trace. If it throws, the conversation fails.
    using Receiver = std::function<void(Message message, std::string_view line, const Background::Ticket& ticket)>;

    /// It starts from the event loop, so that the owner can connect to its signals first.
    MessageStream(std::unique_ptr<Launcher> launcher, Opening opening, Receiver receiver);

    /// Answers Ready or Pause with a line, or with the end of the input.
    void answer(const std::optional<std::string>& line);

signals:
    /// The engine has not started yet, and the timeout does not run.
    void waiting(const QString& why);
    /// Exactly one of these comes last.
    void succeeded();
    void failed(const layerscope::StreamFault& fault);

private:
    void decode(std::string_view line, const Background::Ticket& ticket);
    void checkGreeting(const Greeting& greeting) const;
    StreamFault faultOf(const ProcessEnd& end) const;

    const std::unique_ptr<Launcher> m_launcher;
    const Opening m_opening;
    const Receiver m_receiver;
    QTimer m_watchdog;
    bool m_timedOut = false;

    // The background writes these. They are read here only once it has decoded the last line.
    bool m_greeted = false;
    int m_noisyLines = 0;
    bool m_done = false;
    bool m_abandoned = false;
    std::optional<Failure> m_failure;

    Background m_decoding;
};

} // namespace layerscope
