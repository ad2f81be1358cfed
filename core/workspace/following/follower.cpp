#include "core/workspace/following/follower.h"

#include "core/workspace/preferences/host_list.h"

#include <QFileInfo>

namespace layerscope {
namespace {

constexpr std::chrono::milliseconds pollInterval(500);
constexpr std::chrono::seconds attachInterval(10);
/// Some servers ban an address after a few logins that fail.
constexpr std::chrono::minutes loginInterval(10);

} // namespace

Follower::Follower(std::shared_ptr<const Run> run, Reader read) : m_last(std::move(run)), m_read(std::move(read)) {
    m_timer.setSingleShot(true);
    connect(&m_timer, &QTimer::timeout, this, &Follower::poll);
    m_timer.start(pollInterval);
}

void Follower::poll() {
    // That the copy exists shows that the user has opened it, and that no saved run only names it.
    if (const auto original = originalOf(m_last->file);
        original && m_nextFetch.hasExpired() && QFileInfo::exists(QString::fromStdString(m_last->file)))
        fetch(*original);
    m_background.start(
        [this, last = m_last](const Background::Ticket& ticket) {
            ticket.post([this, reading = m_read(*last)] { take(reading); });
        },
        // The file is gone, or has been started afresh and has nothing to show yet. What was read stays.
        [this](const Notice& /*why*/) { take({}); });
}

void Follower::take(const Reading& reading) {
    const Run* run = reading.run.get();
    // Showing and storing a run takes longer the longer it is.
    m_timer.start(pollInterval + std::chrono::milliseconds(run && run->history ? run->history->length() / 20 : 0));
    if (!run)
        return;
    m_last = reading.run;
    emit changed(reading);
}

void Follower::fetch(const HostPath& original) {
    const bool isLast = m_last->script && m_last->script->state == ScriptState::Ended;
    const Login login{.host = original.host, .python = hostNamed(original.host).options.python, .mayPrompt = false};
    m_nextFetch = QDeadlineTimer::Forever;
    m_download = std::make_unique<Download>(login, original.path);
    connect(m_download.get(), &Download::succeeded, this, [this, isLast] {
        m_nextFetch = isLast ? QDeadlineTimer(QDeadlineTimer::Forever) : QDeadlineTimer(0);
        if (const auto complaint = std::exchange(m_complaint, std::nullopt))
            emit recovered(*complaint);
    });
    connect(m_download.get(), &Download::failed, this, [this, isLast, original](const Notice& why) {
        if (isLast) // it was only for the last words of the script's output
            return;
        m_nextFetch.setRemainingTime(why.code == NoticeCode::LoginRefused ? loginInterval : attachInterval);
        if (m_complaint)
            return;
        const bool isLink = why.code == NoticeCode::LinkFailed;
        m_complaint = {why.code, original.text().toStdString() + " is not being followed just now. " +
                                     (isLink ? "The link is lost, but a script goes on without it." : why.text) +
                                     " Layerscope keeps trying. If the login asks for anything, open the file again."};
        emit lost(*m_complaint);
    });
}

} // namespace layerscope
