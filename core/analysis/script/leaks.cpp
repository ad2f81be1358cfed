#include "core/analysis/script/leaks.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace layerscope {
namespace {

/// What the probes have seen one line keep.
struct Evidence {
    std::int64_t occasions = 0;
    /// From the latest probe that saw it. What an earlier one saw may include tensors that were made only once.
    collected::Kept latest;
    /// The steps from one occasion to the next.
    double period = 0;
    /// Whether that was seen within one probe. Otherwise there may have been occasions between the probes.
    bool hasExactPeriod = false;
    /// Whether it is the mean over the many steps between two probes.
    bool hasLongRun = false;
    bool partial = false;
    /// The most steps in a row since then that were watched, and in which it kept nothing.
    double stepsWithout = 0;

    void add(const collected::Probe& probe, const collected::Kept& kept);
};

double distance(std::int64_t from, std::int64_t to) {
    return static_cast<double>(to) - static_cast<double>(from);
}

void Evidence::add(const collected::Probe& probe, const collected::Kept& kept) {
    const auto count = static_cast<double>(kept.steps);
    stepsWithout = 0;
    if (hasLongRun && probe.partial) // the script has ended in it, so it knows less than the one before
        return;
    hasLongRun = false;
    if (kept.lastStep <= 0) {
        period = static_cast<double>(probe.steps) / count;
        hasExactPeriod = !probe.partial;
    } else if (kept.steps > 1) {
        period = distance(kept.firstStep, kept.lastStep) / (count - 1);
        hasExactPeriod = true;
        // A line that is not reached at even distances may pause for a while.
        stepsWithout = (static_cast<double>(probe.steps) - distance(probe.firstStep, kept.lastStep) - 1) / 3;
    } else if (!hasExactPeriod) {
        period = distance(latest.lastStep, kept.lastStep);
    }
    if (kept.earlierBytes > 0 && kept.earlierSteps > 0) {
        period = static_cast<double>(kept.bytes) / count / static_cast<double>(kept.earlierBytes) *
                 static_cast<double>(kept.earlierSteps);
        hasLongRun = hasExactPeriod = true;
        stepsWithout = 0;
    }
    period = std::max(period, 1.0);
    partial = probe.partial;
    occasions += std::min<std::int64_t>(kept.steps, 2);
    latest = kept;
}

std::map<CodeLine, Evidence> evidenceIn(const std::vector<collected::Probe>& probes, bool betweenEpochs) {
    std::map<CodeLine, Evidence> lines;
    for (const collected::Probe& probe : probes) {
        for (auto& [line, evidence] : lines) {
            // A probe that was cut off has not seen all of its last step, and may not have looked at graphs.
            const auto steps = static_cast<double>(probe.steps) - (probe.partial ? 1 : 0);
            if (!probe.partial || evidence.latest.graphNodes == 0)
                evidence.stepsWithout = std::max(evidence.stepsWithout, steps);
        }
        for (const collected::Kept& kept : probe.kept) {
            if (kept.betweenEpochs == betweenEpochs && kept.steps > 0)
                lines[kept.line].add(probe, kept);
        }
    }
    return lines;
}

/// Unset if what the line kept was never freed, and 0 if that was soon, as with a graph over a few batches.
std::optional<std::int64_t> stepsUntilFreed(const std::vector<collected::Released>& released, const CodeLine& line,
                                            double stepsInEpoch) {
    constexpr std::int64_t longForAnEpoch = 8;
    constexpr std::int64_t longOtherwise = 50;
    std::optional<std::int64_t> longest;
    for (const collected::Released& each : released) {
        const bool isLong = each.steps >= (each.withEpoch ? longForAnEpoch : longOtherwise);
        if (each.line == line)
            longest = std::max<std::int64_t>(longest.value_or(0), !isLong          ? 0
                                                                  : each.withEpoch ? std::llround(stepsInEpoch)
                                                                                   : each.steps);
    }
    return longest;
}

} // namespace

std::vector<Leak> leaksIn(const std::vector<collected::Probe>& probes, const std::vector<collected::Released>& released,
                          double stepsInEpoch) {
    std::vector<Leak> leaks;
    std::set<CodeLine> judged;
    for (const bool betweenEpochs : {false, true}) {
        for (const auto& [line, evidence] : evidenceIn(probes, betweenEpochs)) {
            const collected::Kept& kept = evidence.latest;
            const auto freedAfter = stepsUntilFreed(released, line, stepsInEpoch);
            if (freedAfter && (*freedAfter == 0 || kept.graphNodes == 0 || betweenEpochs))
                continue;
            const bool hasStopped = !betweenEpochs && !freedAfter && kept.holder.keeps != Keeps::Models &&
                                    evidence.stepsWithout >= evidence.period * (evidence.hasLongRun ? 3 : 1);
            if (evidence.occasions < 2 || !judged.insert(line).second || hasStopped)
                continue;
            const double steps =
                static_cast<double>(kept.steps) *
                (betweenEpochs && !evidence.hasLongRun ? std::max(1.0, stepsInEpoch) : evidence.period);
            const Leak leak{line,
                            static_cast<double>(kept.bytes) / steps,
                            static_cast<double>(kept.graphNodes) / steps,
                            kept.device,
                            betweenEpochs,
                            betweenEpochs ? evidence.partial : !evidence.hasExactPeriod,
                            kept.holder,
                            freedAfter.value_or(0)};
            const auto hasItsModels = [&](const Leak& it) {
                return it.holder.keeps == Keeps::Models && it.holder.name == leak.holder.name;
            };
            if ((leak.bytesPerStep >= leastLeakBytes || kept.graphNodes > 0 || kept.holder.kind == "hooks") &&
                std::ranges::none_of(leaks, hasItsModels))
                leaks.push_back(leak);
        }
    }
    std::stable_sort(leaks.begin(), leaks.end(),
                     [](const Leak& a, const Leak& b) { return a.bytesPerStep > b.bytesPerStep; });
    return leaks;
}

} // namespace layerscope
