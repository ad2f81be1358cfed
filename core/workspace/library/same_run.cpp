#include "core/workspace/library/same_run.h"

#include "core/analysis/memory/history.h"

#include <tuple>

namespace layerscope {
namespace {

auto mainFiguresOf(const Run& run) {
    const TraceSummary trace = run.trace.value_or(TraceSummary());
    return std::tuple(run.peakBytes(), trace.rank, trace.wallMilliseconds, trace.kernelMilliseconds);
}

} // namespace

bool isSameRun(const Run& earlier, const Run& later) {
    if (earlier.file != later.file)
        return false;
    const bool isOfKind = later.kind() == earlier.kind();
    switch (earlier.kind()) {
    case RunKind::Index: // the stage before any run of that model
        return later.model && later.model->part == earlier.model->part && (isOfKind || areOfSameFile(earlier, later));
    case RunKind::Log:
        return isOfKind && continues(*earlier.history, *later.history);
    case RunKind::Trace:
    case RunKind::Snapshot:
        return isOfKind && mainFiguresOf(earlier) == mainFiguresOf(later);
    case RunKind::Script: // by when its command started, whichever rank is shown
        return isOfKind && earlier.label.date == later.label.date;
    default:
        return isOfKind && earlier.label.date == later.label.date && earlier.settings == later.settings;
    }
}

bool holdsAllOf(const Run& run, const Run& copy) {
    const auto shownRank = [](const Run& it) { return it.script ? it.script->shownRank : 0; };
    return run.origin && isSameRun(copy, run) && run.label.date == copy.label.date && lengthOf(run) >= lengthOf(copy) &&
           shownRank(run) == shownRank(copy) && run.peakBytes() == copy.peakBytes();
}

bool areOfSameFile(const Run& one, const Run& other) {
    return !one.model->sources.empty() && !other.model->sources.empty() &&
           one.model->sources[0] == other.model->sources[0];
}

std::size_t lengthOf(const Run& run) {
    constexpr std::size_t beyondAnyCalls = std::size_t{1} << 40; // training may follow many calls of validation
    if (run.script)
        return run.script->shown() ? run.script->shown()->whole.steps + (run.script->inference ? 0 : beyondAnyCalls)
                                   : 0;
    return run.history ? run.history->length() : 0;
}

bool isRunningScript(const Run& run) {
    return run.script && run.script->state == ScriptState::Running;
}

std::shared_ptr<const Run> relabelled(Run run, RunLabel label) {
    run.label = std::move(label);
    return std::make_shared<const Run>(std::move(run));
}

} // namespace layerscope
