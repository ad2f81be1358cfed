// Keeps the entries of open logs up to date. An entry only ever grows: other content in its file becomes a new entry.
#pragma once

#include "core/workspace/following/log_follower.h"
#include "core/workspace/library/run_library.h"

namespace layerscope {

class FollowedLogs : public QObject {
    Q_OBJECT

public:
    explicit FollowedLogs(RunLibrary& library);

    /// Adds a log that has just been read, to the entry that it continues or else as a new one, and follows it.
    EntryId add(const std::shared_ptr<const Run>& run, std::shared_ptr<LogReader> reader);

signals:
    /// A followed file has been started afresh, and its new entry is the current one.
    void restarted(const layerscope::Notice& notice);

private:
    struct Followed {
        EntryId entry;
        std::unique_ptr<LogFollower> follower;
    };

    /// With no `id`, as a new entry.
    EntryId store(EntryId id, const std::shared_ptr<const Run>& run, const LogOptions& options);
    void update(Followed& followed, const std::shared_ptr<const Run>& run, bool replaced);
    void markUnfollowed(EntryId id);

    RunLibrary& m_library;
    /// By path.
    std::map<std::string, Followed> m_followed;
};

} // namespace layerscope
