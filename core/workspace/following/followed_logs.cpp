#include "core/workspace/following/followed_logs.h"

#include "core/analysis/memory/history.h"

namespace layerscope {
namespace {

/// For a file that has only been appended to. Its earlier points may have risen or been thinned, but none is lost.
bool reachesAsFar(const MemoryHistory& earlier, const MemoryHistory& later) {
    return std::all_of(earlier.series.begin(), earlier.series.end(), [&](const MemorySeries& before) {
        return std::any_of(later.series.begin(), later.series.end(), [&](const MemorySeries& after) {
            // A log is charted by step until its second epoch begins.
            const bool gotEpochs = before.xUnit == XUnit::Step && after.xUnit == XUnit::Epoch;
            return after.measures == before.measures &&
                   (gotEpochs || (after.xUnit == before.xUnit && after.points.back().x >= before.points.back().x));
        });
    });
}

} // namespace

FollowedLogs::FollowedLogs(RunLibrary& library) : m_library(library) {
    connect(&library, &RunLibrary::removed, this, [this](EntryId id) {
        std::erase_if(m_followed, [id](const auto& followed) { return followed.second.entry == id; });
    });
}

EntryId FollowedLogs::add(const std::shared_ptr<const Run>& run, std::shared_ptr<LogReader> reader) {
    const LogOptions options = reader->options();
    EntryId continued;
    for (const Entry& entry : m_library.entries()) {
        const bool isCorrected = entry.followedWith && *entry.followedWith != options && options != LogOptions();
        const bool inAnotherUnit = entry.followedWith && entry.followedWith->unit != options.unit;
        if (entry.run->origin == Origin::Log && entry.run->file == run->file &&
            (isCorrected || continues(*entry.run->history, *run->history, !inAnotherUnit)))
            continued = entry.id;
    }
    Followed& followed = m_followed[run->file];
    markUnfollowed(followed.entry);
    followed = {store(continued, run, options), std::make_unique<LogFollower>(std::move(reader))};
    connect(followed.follower.get(), &LogFollower::published, this,
            [this, &followed](const std::shared_ptr<const Run>& grown, bool replaced) {
                update(followed, grown, replaced);
            });
    return followed.entry;
}

EntryId FollowedLogs::store(EntryId id, const std::shared_ptr<const Run>& run, const LogOptions& options) {
    Entry entry{.run = run, .id = id, .followedWith = options};
    if (const Entry* earlier = m_library.find(id)) {
        auto relabelled = std::make_shared<Run>(*run);
        relabelled->label = earlier->run->label;
        entry.run = std::move(relabelled);
    }
    id = m_library.put(std::move(entry));
    m_library.keep(id);
    return id;
}

void FollowedLogs::update(Followed& followed, const std::shared_ptr<const Run>& run, bool replaced) {
    const Entry entry = *m_library.find(followed.entry); // a follower goes with its entry
    const LogOptions options = entry.followedWith.value_or(LogOptions());
    const MemoryHistory& before = *entry.run->history;
    if (replaced ? continues(before, *run->history) : reachesAsFar(before, *run->history)) {
        store(entry.id, run, options);
        return;
    }
    markUnfollowed(entry.id);
    followed.entry = store({}, run, options);
    if (!m_library.current() || m_library.current()->id != entry.id)
        return;
    m_library.follow(followed.entry);
    emit restarted(
        {NoticeCode::LogRestarted,
         fileName(run->file) + " has been started afresh. What it held before is kept as a run of its own."});
}

void FollowedLogs::markUnfollowed(EntryId id) {
    if (const Entry* found = m_library.find(id)) {
        Entry entry = *found;
        entry.followedWith.reset();
        m_library.put(std::move(entry));
    }
}

} // namespace layerscope
