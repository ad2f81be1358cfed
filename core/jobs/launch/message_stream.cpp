#include "core/jobs/launch/message_stream.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/jobs/launch/diagnostic_log.h"
#include "core/platform/signals.h"

namespace layerscope {

Notice StreamFault::notice(const std::string& where) const {
    if (what.empty() && failure)
        return failure->notice;
    return {advice.code, std::string(trimmed(what + where + ". " + advice.text)), advice.remedy};
}

MessageStream::MessageStream(std::unique_ptr<Launcher> launcher, Opening opening, Receiver receiver)
    : m_launcher(std::move(launcher)), m_opening(std::move(opening)), m_receiver(std::move(receiver)) {
    m_watchdog.setSingleShot(true);
    connect(&m_watchdog, &QTimer::timeout, this, [this] {
        m_timedOut = true;
        m_launcher->terminate(); // rather than a kill, so that the worker can name the layer that it is stuck in
    });
    connect(m_launcher.get(), &Launcher::lineRead, this, [this](const QByteArray& line) {
        if (m_opening.timeout.count() > 0 && !m_timedOut)
            m_watchdog.start(m_opening.timeout);
        m_decoding.start([this, line](const Background::Ticket& ticket) {
            decode({line.constData(), static_cast<std::size_t>(line.size())}, ticket);
        });
    });
    connect(m_launcher.get(), &Launcher::waiting, this, [this](const QString& why) {
        m_watchdog.stop();
        emit waiting(why);
    });
    connect(m_launcher.get(), &Launcher::ended, this, [this](const ProcessEnd& end) {
        m_watchdog.stop();
        m_decoding.start([this, end](const Background::Ticket& ticket) {
            ticket.post([this, end] {
                if (m_done && !m_failure)
                    emit succeeded();
                else
                    emit failed(faultOf(end));
            });
        });
    });
    QTimer::singleShot(0, this, [this] {
        if (m_opening.timeout.count() > 0)
            m_watchdog.start(m_opening.timeout);
        m_launcher->start();
        m_launcher->write(m_opening.request);
        if (!m_opening.interactive)
            m_launcher->closeInput();
    });
}

void MessageStream::answer(const std::optional<std::string>& line) {
    if (m_opening.timeout.count() > 0)
        m_watchdog.start(m_opening.timeout);
    if (line)
        m_launcher->write(*line);
    else
        m_launcher->closeInput();
}

void MessageStream::decode(std::string_view line, const Background::Ticket& ticket) {
    if (m_abandoned)
        return;
    const std::string& name = m_launcher->invocation().name;
    try {
        if (!m_greeted) {
            constexpr int mostLogged = 100;
            if (const auto greeting = findGreeting(line)) {
                logDiagnostic(name + " greets", line);
                checkGreeting(*greeting);
                logDiagnostic(name + " is asked", std::string_view(m_opening.request).substr(0, 1 << 14));
                m_greeted = true;
            } else if (++m_noisyLines <= mostLogged) {
                logDiagnostic(name + " printed before its greeting", line);
            }
        } else if (auto message = decodeMessage(line); !message) {
            logDiagnostic(name + " sent an unknown message", line);
        } else if (const auto* failure = std::get_if<Failure>(&*message)) {
            logDiagnostic(name + " reports", line);
            m_failure = *failure;
        } else if (std::holds_alternative<Done>(*message)) {
            m_done = true;
        } else {
            if (std::holds_alternative<Pause>(*message))
                ticket.post([this] { m_watchdog.stop(); });
            m_receiver(std::move(*message), line, ticket);
        }
    } catch (const std::exception& error) {
        logDiagnostic(name + " is given up on", std::string(error.what()) + "\n" + std::string(line.substr(0, 500)));
        m_failure = Failure{.notice = noticeOf(error)};
        m_abandoned = true;
        ticket.post([this] { m_launcher->terminate(); });
    }
}

void MessageStream::checkGreeting(const Greeting& greeting) const {
    const std::string who = m_launcher->invocation().name + " " + m_launcher->invocation().program.toStdString();
    if (greeting.protocol != protocolVersion)
        throw Error(who + " is from another release: it speaks version " + std::to_string(greeting.protocol) +
                    " of the protocol, and this Layerscope version " + std::to_string(protocolVersion) +
                    ". Use the same release for both.");
    if (std::count(greeting.capabilities.begin(), greeting.capabilities.end(), m_opening.capability) == 0)
        throw Error(who + " cannot carry out '" + m_opening.capability +
                    "'. It can do: " + join(greeting.capabilities, ", ") + ".");
}

StreamFault MessageStream::faultOf(const ProcessEnd& end) const {
    const Invocation& invocation = m_launcher->invocation();
    if (m_failure && m_failure->kind != FailureKind::Signal)
        return {.failure = m_failure, .isReceivers = m_abandoned};
    if (end.how == ProcessEnd::How::Lost && !m_timedOut)
        return {Failure{.notice = end.loss}};
    if (end.how == ProcessEnd::How::NotStarted)
        return {{},
                invocation.name + " " + invocation.program.toStdString() + " did not start",
                {.text = end.detail + ". " + invocation.advice}};
    if (m_timedOut) {
        return {m_failure,
                invocation.name + " made no progress for " + std::to_string(m_opening.timeout.count()) +
                    " s and was stopped",
                {.text = "The model may be in a loop that never ends. If it is only slow, raise the time limit.",
                 .remedy = Remedy::RaiseTimeout}};
    }
    const std::string output = end.detail.empty() ? "" : "Its last output was: " + end.detail;
    if (!m_greeted && end.detail.starts_with("srun:"))
        return {Failure{.notice = {.text = "Slurm did not start the job. Check its options. (" + end.detail + ")"}}};
    if (end.how == ProcessEnd::How::Exited) {
        const std::string doubt = m_greeted ? "" : "It never greeted, so it may be another program or release. ";
        return {m_failure,
                invocation.name + " ended early with status " + std::to_string(end.code),
                {.text = doubt + output, .remedy = Remedy::ShowDiagnostics}};
    }
    if (isKillSignal(end.code))
        return {m_failure,
                invocation.name + " was killed",
                {NoticeCode::TooLarge,
                 "Most likely the machine ran out of memory. Try a smaller input or a lower precision."}};
    return {m_failure,
            invocation.name + " crashed (" + signalName(end.code) + ")",
            {.text = "Check the input, and that any loaded library was built for this LibTorch. " + output,
             .remedy = Remedy::ShowDiagnostics}};
}

} // namespace layerscope
