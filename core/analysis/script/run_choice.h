// Which run of a recording is shown, and which of its ranks.
#pragma once

#include "core/analysis/script/recorded_runs.h"
#include "core/base/notice.h"

namespace layerscope {

struct RunChoice {
    /// "run 2", "rank 1", "process 1", "run 2, rank 1", or a number alone; unset for the main one.
    std::optional<std::string> part;
    /// Only the runs of the command that started then count, if there is one.
    std::string date;
};

struct ChosenRun {
    std::size_t place = 0;
    /// What is left of the part.
    std::optional<std::string> rank;
};

/// Unless it is named, it is the longest run of the last command that trained. Throws Error if there is no such run.
ChosenRun chooseRun(const std::vector<RecordedRun>& runs, const RunChoice& choice);

/// Its place in the script's ranks. Throws Error if there is no such rank.
std::size_t chooseRank(const Script& script, const std::optional<std::string>& name);

/// None if the recording has only one run.
Notices otherRunsNotice(const std::vector<RecordedRun>& runs, std::size_t shown);

} // namespace layerscope
