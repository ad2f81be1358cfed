#include "core/workspace/following/followed_files.h"

#include "core/analysis/memory/history.h"
#include "core/jobs/run_spec.h"
#include "core/workspace/library/same_run.h"
#include "core/workspace/library/script_recording.h"

#include <algorithm>

namespace layerscope {
namespace {

/// The recording has every step, so the kept run of a script may lag.
constexpr std::chrono::seconds keepInterval(10);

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

/// A file that could not be read may have been started afresh, so the next run is in doubt as after a replacement.
Follower::Reader readerOf(std::shared_ptr<LogReader> log) {
    return [log = std::move(log), isInDoubt = false](const Run& last) mutable -> Follower::Reading {
        const bool wasInDoubt = std::exchange(isInDoubt, true); // as it stays if either step throws
        const LogReader::Change change = log->update();
        const auto run = change == LogReader::Change::None ? nullptr : runOf(*log);
        isInDoubt = wasInDoubt && !run;
        return {run, change == LogReader::Change::Grown && !wasInDoubt && reachesAsFar(*last.history, *run->history)};
    };
}

/// With `onlyItsRun`, another run in the file is no news.
Follower::Reader readerOf(std::shared_ptr<ScriptRecording> recording, bool onlyItsRun) {
    return [recording = std::move(recording), onlyItsRun](const Run& last) -> Follower::Reading {
        const auto run = recording->update() ? recording->run() : nullptr;
        return {run && (!onlyItsRun || isSameRun(last, *run)) ? run : nullptr};
    };
}

/// Whether `run` is a followed log's entry read again, with other answers about its columns or its unit.
bool corrects(const Run& run, const LogOptions& options, const Entry& entry) {
    return entry.followedWith && *entry.followedWith != options &&
           (options != LogOptions() ||
            continues(*entry.run->history, *run.history, entry.followedWith->unit == options.unit));
}

} // namespace

FollowedFiles::FollowedFiles(RunLibrary& library, NoticeBoard& notices) : m_library(library), m_notices(notices) {
    connect(&library, &RunLibrary::removed, this, [this](EntryId id) {
        std::erase_if(m_followed, [id](const auto& followed) { return followed.second.entry == id; });
    });
    connect(&library, &RunLibrary::loaded, this, &FollowedFiles::followUnfinished);
    connect(&library, &RunLibrary::navigated, this, &FollowedFiles::followUnfinished); // as after Undo Remove
}

EntryId FollowedFiles::add(const Opened& opened) {
    const Run& run = *opened.run;
    const auto found = m_followed.find(run.file);
    const Entry before = found == m_followed.end() ? Entry() : *m_library.find(found->second.entry);
    const auto options = opened.reader ? std::optional(opened.reader->options()) : std::nullopt;
    markUnfollowed(before.id);
    const EntryId id =
        store(options && corrects(run, *options, before) ? before.id : m_library.entryOf(run), run, options);
    // A look at an earlier run of a recording must not end the following of the one that goes on.
    if (!before.id || !isRunningScript(*before.run) || run.label.date >= before.run->label.date)
        follow(*m_library.find(id), opened.reader ? readerOf(opened.reader) : readerOf(opened.recording, false));
    return id;
}

bool FollowedFiles::follows(const Entry& entry) const {
    const auto found = m_followed.find(entry.run->file);
    return found != m_followed.end() && found->second.entry == entry.id;
}

void FollowedFiles::follow(const Entry& entry, Follower::Reader read) {
    Followed& followed =
        m_followed[entry.run->file] = {entry.id, std::make_unique<Follower>(entry.run, std::move(read))};
    connect(followed.follower.get(), &Follower::changed, this,
            [this, &followed](const Follower::Reading& reading) { take(followed, reading); });
    connect(followed.follower.get(), &Follower::lost, this,
            [this, &followed](const Notice& error) { m_notices.reportErrorOf(error, followed.entry); });
    connect(followed.follower.get(), &Follower::recovered, &m_notices, &NoticeBoard::dismiss);
}

void FollowedFiles::followUnfinished() {
    for (const Entry& entry : m_library.entries()) {
        const Run& run = *entry.run;
        if (run.script && run.script->state != ScriptState::Ended && !m_followed.contains(run.file) &&
            isScriptRecording(run.file)) {
            const RecordingOptions options{.choice = {.date = run.label.date}, .keepsLines = true};
            follow(entry, readerOf(std::make_shared<ScriptRecording>(run.file, options), true));
        }
    }
}

void FollowedFiles::take(Followed& followed, const Follower::Reading& reading) {
    const Run& run = *reading.run;
    Entry entry = *m_library.find(followed.entry); // a follower goes with its entry
    if (reading.goesOn || isSameRun(*entry.run, run)) {
        entry.run = relabelled(run, entry.run->label);
        m_library.put(entry);
        if (!isRunningScript(run) || followed.nextKeep.hasExpired()) {
            m_library.keep(entry.id);
            followed.nextKeep.setRemainingTime(keepInterval);
        }
        return;
    }
    markUnfollowed(entry.id);
    followed.entry = store(m_library.entryOf(run), run, entry.followedWith);
    if (!m_library.current() || m_library.current()->id != entry.id)
        return;
    m_library.follow(followed.entry);
    m_notices.advise(Notice{NoticeCode::LogRestarted,
                            "Another run has begun in " + fileName(run.file) + ". The one before it is kept."});
}

EntryId FollowedFiles::store(EntryId id, const Run& run, const std::optional<LogOptions>& options) {
    const Entry* earlier = m_library.find(id);
    const RunLabel label = earlier ? earlier->run->label : RunLabel{newRunLabel().id, "", run.label.date};
    id = m_library.put({.run = relabelled(run, label), .id = id, .followedWith = options});
    m_library.keep(id);
    return id;
}

void FollowedFiles::markUnfollowed(EntryId id) {
    if (const Entry* found = m_library.find(id)) {
        Entry entry = *found;
        entry.followedWith.reset();
        m_library.put(std::move(entry));
    }
}

} // namespace layerscope
