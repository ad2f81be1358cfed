#include "core/analysis/script/run_choice.h"

#include "core/base/error.h"
#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>

namespace layerscope {
namespace {

std::int64_t stepsInRun(const RecordedRun& run) {
    return run.trainers.empty() ? 0 : run.trainers[0]->tallies().whole.steps;
}

std::size_t mainRunOf(const std::vector<RecordedRun>& runs, const std::string& date) {
    const auto lastThat = [&](const auto& holds) { return std::find_if(runs.rbegin(), runs.rend(), holds); };
    auto best = lastThat([&](const RecordedRun& it) { return !date.empty() && it.command->launch.date == date; });
    if (best == runs.rend())
        best = lastThat([](const RecordedRun& it) {
            return !it.trainers.empty() || std::any_of(it.processes.begin(), it.processes.end(),
                                                       [](const auto* process) { return process->outOfMemory; });
        });
    if (best == runs.rend())
        best = runs.rbegin();
    // A shell script may run a short trial before the real training, or a short test after it.
    for (auto earlier = best + 1; earlier != runs.rend() && earlier->command == best->command; ++earlier) {
        if (stepsInRun(*earlier) > stepsInRun(*best))
            best = earlier;
    }
    return runs.rend() - best - 1;
}

} // namespace

ChosenRun chooseRun(const std::vector<RecordedRun>& runs, const RunChoice& choice) {
    const std::size_t main = mainRunOf(runs, choice.date);
    if (!choice.part)
        return {main};
    const std::string_view part = *choice.part;
    const std::size_t comma = part.find(',');
    const std::string_view first = trimmed(part.substr(0, comma));
    // Where each run is one process, its number is all that there is to choose by.
    const auto& trainers = runs[main].trainers;
    const bool numbersRuns = runs.size() > 1 && trainers.size() == 1 && !trainers[0]->about.rank;
    if (!first.starts_with("run") && !(numbersRuns && !first.starts_with("rank")))
        return {main, choice.part};
    const auto number = parseInteger(first.substr(std::min(first.find_first_of("0123456789"), first.size())));
    if (!number || *number < 1 || *number > std::ssize(runs))
        throw Error(fmt::format("It has {}, and none is '{}'.", pluralText(std::ssize(runs), "run"), first));
    return {static_cast<std::size_t>(*number - 1), comma == std::string_view::npos
                                                       ? std::nullopt
                                                       : std::optional(std::string(trimmed(part.substr(comma + 1))))};
}

std::size_t chooseRank(const Script& script, const std::optional<std::string>& name) {
    std::size_t best = 0;
    for (std::size_t place = 0; place < script.ranks.size(); ++place) {
        if (name && (script.rankName(place) == name || script.rankName(place).ends_with(" " + *name)))
            return place;
        if (script.ranks[place].rank == script.ranks[best].rank &&
            script.ranks[place].whole.steps >= script.ranks[best].whole.steps)
            best = place;
    }
    if (name)
        throw Error("It has no rank or process '" + *name + "'.");
    return best;
}

Notices otherRunsNotice(const std::vector<RecordedRun>& runs, std::size_t shown) {
    if (runs.size() < 2)
        return {};
    std::vector<std::string> others;
    for (std::size_t place = runs.size(); place-- > 0;) {
        if (place != shown)
            others.push_back(fmt::format("'run {}' with {}", place + 1, pluralText(stepsInRun(runs[place]), "step")));
    }
    return {{NoticeCode::OtherRanks,
             fmt::format("This is run {} of {} in the recording. It also has {}.", shown + 1, runs.size(),
                         shortList(others, 4)),
             Remedy::ChooseRank}};
}

} // namespace layerscope
