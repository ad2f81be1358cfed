#include "core/analysis/script/script_findings.h"

#include "core/analysis/script/causes.h"
#include "core/analysis/script/memory_failure.h"
#include "core/analysis/script/value_tally.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

namespace layerscope {
namespace {

/// The shares of a step from which a wait for the device, and one rank's lag, are worth a word.
constexpr double waitingShare = 0.01;
constexpr double laggingShare = 0.05;
constexpr std::size_t mostLinesNamed = 3;

double outsideBackward(const ScriptRank& rank) {
    return rank.steady.millisecondsInStep(rank.steady.seconds.total() - rank.steady.seconds.backward);
}

/// For FSDP and batch norm under DDP, whose ranks wait for each other in the forward pass too.
double outsideModel(const ScriptRank& rank) {
    return outsideBackward(rank) - rank.steady.millisecondsInStep(rank.steady.seconds.forward);
}

/// The rank that is highest by this measure, and by how much it is above the lowest.
std::pair<std::size_t, double> laggardBy(double (*measure)(const ScriptRank&), const std::vector<ScriptRank>& ranks) {
    std::vector<std::pair<double, std::size_t>> measured;
    for (std::size_t place = 0; place < ranks.size(); ++place) {
        if (ranks[place].rank)
            measured.emplace_back(measure(ranks[place]), place);
    }
    const auto [least, most] = std::minmax_element(measured.begin(), measured.end());
    return {most->second, most->first - least->first};
}

/// With its lag in milliseconds a step.
std::pair<std::size_t, double> laggardOf(const std::vector<ScriptRank>& ranks) {
    const auto byWork = laggardBy(outsideBackward, ranks);
    const auto byLoop = laggardBy(outsideModel, ranks);
    return byLoop.second > byWork.second ? byLoop : byWork;
}

Notice slowestRankNotice(const Script& script) {
    const auto [place, lag] = laggardOf(script.ranks);
    const Period& steady = script.ranks[place].steady;
    const double step = steady.millisecondsInStep(steady.seconds.total());
    if (lag < laggingShare * step)
        return {
            NoticeCode::SlowestRank,
            fmt::format("The ranks keep pace. The slowest is {}, by {} a step.", script.rankName(place), timeText(lag)),
            Remedy::ChooseRank};
    return {
        NoticeCode::SlowestRank,
        fmt::format("The slowest is {} on {}: the others wait up to {} for it in a step of {}. It spends {} waiting "
                    "for data and {} in the forward pass.",
                    script.rankName(place), script.ranks[place].host, timeText(lag), timeText(step),
                    timeText(steady.millisecondsInStep(steady.seconds.data)),
                    timeText(steady.millisecondsInStep(steady.seconds.forward))),
        Remedy::ChooseRank};
}

/// "the list self.outputs".
std::string holderText(const Holder& holder) {
    if (holder.name.empty())
        return "something that could not be named";
    if (holder.kind == "lru_cache")
        return "the lru_cache of " + holder.name + "()";
    if (holder.kind == "hooks")
        return holder.name;
    return fmt::format("the {} {}", holder.kind, holder.name);
}

std::string leakText(const Leak& leak, const RecordedProcess* process) {
    const Holder& holder = leak.holder;
    const bool isGraph = leak.graphNodesPerStep > 0;
    const std::string what = holder.kind == "hooks"           ? "adds one more hook each time to"
                             : holder.keeps == Keeps::Models  ? fmt::format("keeps whole models ({}) in", holder.item)
                             : holder.keeps == Keeps::Objects ? fmt::format("keeps objects ({}) in", holder.item)
                             : holder.keeps == Keeps::Copies  ? "copies ever more into"
                             : isGraph                        ? "keeps autograd graphs in"
                                                              : "keeps tensors in";
    std::string text = fmt::format("{} {} {}", lineText(leak.line), what, holderText(holder));
    const bool tellsBytes = leak.bytesPerStep >= (isGraph ? 1024 : 1); // a few would read as harmless
    if (tellsBytes)
        text += fmt::format(": {}{} a step on {}", leak.atLeast ? "at least " : "", bytesText(leak.bytesPerStep),
                            leak.device);
    if (isGraph)
        text += fmt::format("{} {} nodes a step on the host", tellsBytes ? ", and" : ":",
                            countText(leak.graphNodesPerStep));
    text += leak.betweenEpochs ? ", between epochs or in validation." : ".";
    if (!holder.made.file.empty())
        text += fmt::format(" What stays comes from {}.", lineText(holder.made));
    if (leak.freedAfterSteps > 0) {
        const auto rise = process ? hostRiseUntil(*process, leak.freedAfterSteps) : std::nullopt;
        text += fmt::format(" That is freed only after {} steps{}.", groupedText(leak.freedAfterSteps),
                            rise ? ", by when the process has grown by " + bytesText(*rise) : "");
    }
    return text;
}

std::string leakChangeText(const Leak& leak, bool infers) {
    const Holder& holder = leak.holder;
    if (holder.kind == "hooks")
        return "Register the hook once, or call remove() on its handle.";
    if (holder.kind == "lru_cache")
        return "A cache keeps its arguments and its results. Remove it, or call its cache_clear().";
    if (holder.keeps == Keeps::Models)
        return "Keep their scores instead, and save to disk the weights that you need.";
    if (holder.keeps == Keeps::Objects)
        return holder.name.starts_with("matplotlib")
                   ? "Close each figure with plt.close()."
                   : "Write them to disk, keep fewer of them, or release each when you are done with it.";
    if (holder.keeps == Keeps::Copies)
        return "Keep a running sum instead, or gather the parts in a list and join them once.";
    if (leak.graphNodesPerStep > 0)
        return holder.kind == "buffer" || leak.betweenEpochs || infers
                   ? "Compute it inside torch.no_grad(), or call .detach() on it."
                   : "Call .item() on what goes into it, or .detach() if you need the tensor.";
    return infers ? "Unless they are results that you gather, keep only numbers there, from .item()."
                  : "Keep only numbers there, from .item(), or empty it now and then.";
}

Notice leakNotice(const Script& script, const MemoryHistory& history, const RecordedProcess* process) {
    std::string text = "Memory leaks.";
    std::vector<std::string> others;
    std::string lastChange;
    for (std::size_t place = 0; place < script.leaks.size(); ++place) {
        if (place >= mostLinesNamed) {
            others.push_back(lineText(script.leaks[place].line));
            continue;
        }
        const std::string change = leakChangeText(script.leaks[place], script.inference.has_value());
        text += " " + leakText(script.leaks[place], process);
        text += std::exchange(lastChange, change) == change ? "" : " " + change;
    }
    if (!others.empty())
        text += " Less stays from " + shortList(others, mostLinesNamed) + ".";
    if (history.growth && history.growth->fullAt && history.capacityBytes() && !script.outOfMemory)
        text += fmt::format(" As its whole memory grows, {} would run out after about {} steps.",
                            bytesText(*history.capacityBytes()), countText(*history.growth->fullAt));
    return {NoticeCode::Leak, text};
}

void addWaitFindings(const Script& script, const ScriptRank& rank, Notices& findings) {
    const Period& steady = rank.steady;
    const double step = steady.millisecondsInStep(steady.seconds.total());
    std::vector<std::string> lines;
    for (const HostWait& wait : script.waits) {
        if (wait.milliseconds >= waitingShare * step)
            lines.push_back(fmt::format("{} ({}) {}", lineText(wait.line), shortOperatorName(wait.operatorName),
                                        timeText(wait.milliseconds)));
    }
    if (!lines.empty()) {
        findings.push_back(
            {NoticeCode::HostWaits,
             fmt::format("In each sampled step the host waits for the device at {}. Meanwhile it launches "
                         "no work, so read such values less often.",
                         shortList(lines, mostLinesNamed))});
    }
}

} // namespace

std::optional<std::size_t> slowestRankOf(const std::vector<ScriptRank>& ranks) {
    if (std::count_if(ranks.begin(), ranks.end(), [](const ScriptRank& each) { return each.rank.has_value(); }) < 2)
        return std::nullopt;
    return laggardOf(ranks).first;
}

Notices scriptFindings(const Script& script, const MemoryHistory& history, const RecordedProcess* shown) {
    Notices findings;
    if (script.outOfMemory)
        findings.push_back({NoticeCode::OutOfMemory, memoryFailureText(*script.outOfMemory, script)});
    if (!script.leaks.empty())
        findings.push_back(leakNotice(script, history, shown));
    if (script.inference && script.inference->keepsGraph)
        findings.push_back(
            {NoticeCode::KeepsGraph,
             "Inference runs without torch.no_grad(). Each call keeps its activations for a backward pass that never "
             "comes, which takes memory and time. Call the model inside torch.inference_mode() or torch.no_grad()."});
    std::ranges::move(valueFindings(script), std::back_inserter(findings));
    if (const ScriptRank* rank = script.shown(); rank && !rank->devices.empty())
        addWaitFindings(script, *rank, findings);
    if (script.slowestRank)
        findings.push_back(slowestRankNotice(script));
    return findings;
}

} // namespace layerscope
