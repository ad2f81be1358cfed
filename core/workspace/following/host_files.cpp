#include "core/workspace/following/host_files.h"

#include "core/workspace/preferences/host_list.h"

#include <QFileInfo>

#include <set>

namespace layerscope {
namespace {

constexpr std::chrono::milliseconds fetchInterval(700);
constexpr std::chrono::seconds attachInterval(10);
/// Some servers ban an address after a few logins that fail.
constexpr std::chrono::minutes loginInterval(10);

bool mayGrow(const Entry& entry) {
    return entry.followedWith || (entry.run->script && entry.run->script->state != ScriptState::Ended);
}

Login loginTo(const std::string& host, bool mayPrompt) {
    return {host, hostNamed(host).options.python, mayPrompt};
}

} // namespace

HostFiles::HostFiles(RunLibrary& library) : m_library(library) {
    connect(&m_timer, &QTimer::timeout, this, &HostFiles::poll);
    m_timer.start(fetchInterval / 2);
}

void HostFiles::fetch(const HostPath& path, const std::function<void(const QString&)>& open) {
    Download* download = m_fetches.emplace_back(std::make_unique<Download>(loginTo(path.host, true), path.path)).get();
    const QString name = QFileInfo(path.path).fileName();
    const auto finish = [this, download] {
        const auto own =
            std::find_if(m_fetches.begin(), m_fetches.end(), [&](auto& it) { return it.get() == download; });
        own->release()->deleteLater(); // we are inside one of its signals
        m_fetches.erase(own);
    };
    connect(download, &Download::progressed, this, [this, name](const Progress& step) { emit progressed(name, step); });
    connect(download, &Download::succeeded, this, [=, this](const QString& copy) {
        finish();
        m_followed.erase(copy.toStdString()); // so that it is followed at once, whatever has failed before
        open(copy);
        emit busyChanged();
    });
    connect(download, &Download::failed, this, [this, finish](const Notice& why) {
        finish();
        emit failed(why);
        emit busyChanged();
    });
    emit busyChanged();
    emit progressed(name, {"Connecting to " + path.host});
}

void HostFiles::stop() {
    if (!std::exchange(m_fetches, {}).empty())
        emit busyChanged();
}

void HostFiles::poll() {
    std::set<std::string> growing;
    for (const Entry& entry : m_library.entries()) {
        const std::string& copy = entry.run->file;
        // That the copy exists shows that the user has opened it, and that no saved run only names it.
        const auto original = mayGrow(entry) ? originalOf(copy) : std::nullopt;
        if (!original || !QFileInfo::exists(QString::fromStdString(copy)))
            continue;
        growing.insert(copy);
        if (Followed& followed = m_followed[copy]; followed.next.hasExpired())
            refresh(*original, followed);
    }
    std::erase_if(m_followed, [&](const auto& it) { return !growing.contains(it.first); });
}

void HostFiles::refresh(const HostPath& original, Followed& followed) {
    followed.next = QDeadlineTimer::Forever;
    followed.download = std::make_unique<Download>(loginTo(original.host, false), original.path);
    connect(followed.download.get(), &Download::succeeded, this, [this, &followed] {
        followed.next.setRemainingTime(fetchInterval);
        if (const auto complaint = std::exchange(followed.complaint, std::nullopt))
            emit recovered(*complaint);
    });
    connect(followed.download.get(), &Download::failed, this, [this, &followed, original](const Notice& why) {
        const bool isLink = why.code == NoticeCode::LinkFailed;
        followed.next.setRemainingTime(why.code == NoticeCode::LoginRefused ? loginInterval : attachInterval);
        if (followed.complaint)
            return;
        followed.complaint = {why.code,
                              original.text().toStdString() + " is not being followed just now. " +
                                  (isLink ? "The link is lost, but a script goes on without it." : why.text) +
                                  " Layerscope keeps trying. If the login asks for anything, open the file again."};
        emit failed(*followed.complaint);
    });
}

} // namespace layerscope
