// Keeps the entries of open logs and recordings up to date. An entry only ever grows: another run in its file becomes a
// new entry.
#pragma once

#include "core/workspace/following/follower.h"
#include "core/workspace/library/notice_board.h"
#include "core/workspace/library/run_library.h"
#include "core/workspace/opening/open_anything.h"

namespace layerscope {

class FollowedFiles : public QObject {
    Q_OBJECT

public:
    FollowedFiles(RunLibrary& library, NoticeBoard& notices);

    /// Puts a log or a recording that has just been read in the entry of its run, or in a new one, and follows it.
    EntryId add(const Opened& opened);
    bool follows(const Entry& entry) const;

private:
    struct Followed {
        EntryId entry;
        std::unique_ptr<Follower> follower;
        /// When a running script is next stored.
        QDeadlineTimer nextKeep{0};
    };

    void follow(const Entry& entry, Follower::Reader read);
    /// Kept runs whose scripts were going on when the window was last closed.
    void followUnfinished();
    void take(Followed& followed, const Follower::Reading& reading);
    /// Stores the run in the entry `id`, under that one's label, or with no `id` in a new entry.
    EntryId store(EntryId id, const Run& run, const std::optional<LogOptions>& options);
    void markUnfollowed(EntryId id);

    RunLibrary& m_library;
    NoticeBoard& m_notices;
    /// By path.
    std::map<std::string, Followed> m_followed;
};

} // namespace layerscope
