#include "core/analysis/script/script_findings.h"

#include "core/analysis/script/memory_failure.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace layerscope {
namespace {

/// The shares of a step from which a wait for data, a wait for the device, and one rank's lag are worth a word.
constexpr double starvingShare = 0.15;
constexpr double waitingShare = 0.01;
constexpr double laggingShare = 0.05;
constexpr double leastStarvingMilliseconds = 2;
constexpr std::size_t mostLinesNamed = 3;
/// The first ones have the start of the loader's workers in them.
constexpr std::int64_t fewestStepsToJudge = 4;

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

std::string leakText(const Leak& leak) {
    std::string text = lineText(leak.line);
    if (leak.bytesPerStep > 0)
        text += fmt::format(" makes tensors that stay: {}{} a step on {}", leak.atLeast ? "at least " : "",
                            bytesText(leak.bytesPerStep), leak.device);
    if (leak.betweenEpochs)
        text += leak.bytesPerStep > 0 ? ", all of it between epochs or in validation"
                                      : ", between epochs or in validation,";
    return text + (leak.bytesPerStep > 0 ? "." : " keeps an autograd graph.");
}

Notice leakNotice(const Script& script, const MemoryHistory& history) {
    std::string text = "Memory leaks.";
    std::vector<std::string> others;
    for (std::size_t place = 0; place < script.leaks.size(); ++place) {
        if (place < mostLinesNamed)
            text += " " + leakText(script.leaks[place]);
        else
            others.push_back(lineText(script.leaks[place].line));
    }
    if (!others.empty())
        text += " Less stays from " + shortList(others, mostLinesNamed) + ".";
    text += script.inference ? " Unless they are results that you gather, look for what keeps them, such as a list."
                             : " Look for what keeps them, such as a list, and keep only numbers there, from .item().";
    if (std::any_of(script.leaks.begin(), script.leaks.end(), [](const Leak& it) { return it.graphNodesPerStep > 0; }))
        text += " Autograd graphs stay too, and take more memory than is counted here. .detach() or torch.no_grad() "
                "frees those.";
    if (history.growth && history.growth->fullAt && history.capacityBytes() && !script.outOfMemory)
        text += fmt::format(" As its whole memory grows, {} would run out after about {} steps.",
                            bytesText(*history.capacityBytes()), countText(*history.growth->fullAt));
    return {NoticeCode::Leak, text};
}

void addWaitFindings(const Script& script, const ScriptRank& rank, Notices& findings) {
    const Period& steady = rank.steady;
    const double step = steady.millisecondsInStep(steady.seconds.total());
    if (const double data = steady.millisecondsInStep(steady.seconds.data);
        rank.whole.steps >= fewestStepsToJudge && data >= std::max(starvingShare * step, leastStarvingMilliseconds)) {
        findings.push_back(
            {NoticeCode::Starved,
             fmt::format("The loader starves the {}: it waits {} for data in a step of {} ({}). Give the "
                         "loader more workers, or each sample less work.",
                         rank.devices.at(0).kind == DeviceKind::Cpu ? (script.inference ? "model" : "training")
                                                                    : "device",
                         timeText(data), timeText(step), percentText(100 * data / step))});
    }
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

Notices scriptFindings(const Script& script, const MemoryHistory& history) {
    Notices findings;
    if (script.outOfMemory)
        findings.push_back({NoticeCode::OutOfMemory, memoryFailureText(*script.outOfMemory, script)});
    if (!script.leaks.empty())
        findings.push_back(leakNotice(script, history));
    if (script.inference && script.inference->keepsGraph)
        findings.push_back(
            {NoticeCode::KeepsGraph,
             "Inference runs without torch.no_grad(). Each call keeps its activations for a backward pass that never "
             "comes, which takes memory and time. Call the model inside torch.inference_mode() or torch.no_grad()."});
    const auto diverged = [](const Period& steps) { return !std::isfinite(steps.meanLoss().value_or(0)); };
    if (const auto first = std::find_if(script.steps.begin(), script.steps.end(), diverged);
        first != script.steps.end())
        findings.push_back(
            {NoticeCode::LossNotFinite, fmt::format("The loss became {} {} step {}. Check the learning rate and that "
                                                    "step's batch, and under float16 the loss scaling.",
                                                    std::isnan(first->meanLoss().value_or(0)) ? "NaN" : "infinite",
                                                    first->steps > 1 ? "soon after" : "at", first->number)});
    if (const ScriptRank* rank = script.shown(); rank && !rank->devices.empty())
        addWaitFindings(script, *rank, findings);
    if (script.slowestRank)
        findings.push_back(slowestRankNotice(script));
    return findings;
}

} // namespace layerscope
