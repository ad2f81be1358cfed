// Tells apart the runs in one recording: those of commands that have appended to it, and those of one command in turn.
#pragma once

#include "core/analysis/script/recorded_process.h"

#include <map>

namespace layerscope {

struct RecordedCommand {
    collected::Launch launch;
    std::optional<collected::Exit> exit;
    bool hasProcesses = false;
};

/// One process, or several that trained side by side.
struct RecordedRun {
    const RecordedCommand* command = nullptr;
    /// In order of rank. Empty if its command trained nothing.
    std::vector<const RecordedProcess*> trainers;
    /// Those, and the processes of its command that did not train.
    std::vector<const RecordedProcess*> processes;
    /// Whether its command went on to another run, so that the command's end is not this run's.
    bool isFollowed = false;
};

class RecordedRuns {
public:
    explicit RecordedRuns(std::size_t mostStepRows) : m_mostStepRows(mostStepRows) {}

    void accept(std::int64_t process, collected::Event event);

    /// In order of their start, and never none. They are good until the next accept().
    std::vector<RecordedRun> runs() const;

private:
    struct Member {
        RecordedProcess process;
        std::size_t command = 0;
        /// The order of the lines is the only clock that all machines of a job share.
        std::int64_t firstLine = 0;
        std::int64_t lastLine = 0;
    };
    using Group = std::vector<const Member*>;

    bool belongsTo(const Member& member, const Group& group) const;
    RecordedRun runOf(const Group& group, std::size_t command) const;

    std::size_t m_mostStepRows;
    std::int64_t m_lines = 0;
    std::vector<RecordedCommand> m_commands{1};
    /// In the order of their first lines.
    std::deque<Member> m_members;
    std::map<std::int64_t, std::size_t> m_places;
};

} // namespace layerscope
