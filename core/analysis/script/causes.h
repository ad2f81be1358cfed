// Why a recorded script's memory grows, or its steps are slow: each cause with its line, its cost and the change.
#pragma once

#include "core/analysis/script/recorded_process.h"

#include <algorithm>

namespace layerscope {

/// What the rules below look at, and add their findings to.
struct Inquiry {
    Script& script;
    const RecordedProcess& process;
    const Tallies& tallies;
    Notices notices;

    void add(const ScriptCause& cause, std::string text) {
        script.causes.push_back(cause);
        notices.push_back({cause.code, std::move(text)});
    }
    bool has(NoticeCode code) const { return std::ranges::count(script.causes, code, &ScriptCause::code) > 0; }
};

/// Graphs in validation, and memory in the loader's workers.
void findMemoryCauses(Inquiry& inquiry);
/// The loader, lines outside the model, steps that get slower, and debugging modes.
void findTimeCauses(Inquiry& inquiry);
/// Graph breaks and recompilations.
void findCompileCauses(Inquiry& inquiry);

/// Objects can only be measured in part, and may be shared. So their leaks stay only where the process has really grown
/// by about that much, and one that has more than was measured gets the process's growth.
void confirmLeaksOfObjects(std::vector<Leak>& leaks, const RecordedProcess& process);

/// What the process's memory has risen by from an early step to that one; unset if it has not risen.
std::optional<std::int64_t> hostRiseUntil(const RecordedProcess& process, std::int64_t step);

/// " at train.py:12", or "" for a line that is not known.
std::string atLineText(const CodeLine& line);

} // namespace layerscope
