#include "core/report/compare/verdict.h"

#include "core/base/units.h"
#include "core/report/compare/comparison_summary.h"
#include "core/report/compare/model_changes.h"
#include "core/report/kinds/kind.h"
#include "core/report/sections/history.h"
#include "core/report/sections/values.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace layerscope {
namespace {

/// Two runs of a comparison, with what it calls them.
struct RunPair {
    const Comparison& comparison;
    std::size_t place;
    std::vector<std::string> labels = runLabels(comparison.runs);
    const Run& before = *comparison.runs[0];
    const Run& after = *comparison.runs[place];
    const std::string& baseline = labels[0];
    const std::string& other = labels[place];

    bool hasForecast() const { return before.origin == Origin::Forecast || after.origin == Origin::Forecast; }
    bool hasHistories() const { return before.history && after.history; }
};

/// One whose values differ, or else the fastest.
std::size_t runToJudge(const Comparison& comparison) {
    for (std::size_t run = 1; run < comparison.runs.size(); ++run) {
        if (const auto& values = comparison.runs[run]->values; values && !values->isSame())
            return run;
    }
    const auto ratioOf = [&](std::size_t run) { return comparison.speedup(run).value_or(Speedup{0}).ratio; };
    std::size_t best = std::min<std::size_t>(1, comparison.runs.size() - 1);
    for (std::size_t run = 2; run < comparison.runs.size(); ++run)
        best = ratioOf(run) > ratioOf(best) ? run : best;
    return best;
}

bool isUnclear(const Speedup& speedup) {
    return speedup.withinNoise || speedup.ratio == 1 ||
           (speedup.range && speedup.range->low <= 1 && speedup.range->high >= 1);
}

/// "12.0% less", or "3.10× as much" where a percentage would be hard to read.
std::string changeInWords(double before, double after, std::string_view less, std::string_view asMuch) {
    if (after >= 2 * before)
        return fmt::format("{} {}", ratioText(after / before), asMuch);
    return fmt::format("{} {}", percentText(100 * std::abs(after - before) / before), after < before ? less : "more");
}

/// "needs 12.0% less memory at its peak: 375 MiB against 420 MiB"; "" if the peaks are unknown, unlike or level.
std::string memoryChangeText(const RunPair& pair) {
    const auto before = static_cast<double>(pair.before.peakBytes().value_or(0));
    const auto after = static_cast<double>(pair.after.peakBytes().value_or(0));
    const bool isOfProcess = kindOf(pair.before)->memoryName() != kindOf(pair.before)->tensorMemoryName();
    if (before <= 0 || after <= 0 || std::abs(after - before) < 0.02 * before ||
        isOfProcess != (kindOf(pair.after)->memoryName() != kindOf(pair.after)->tensorMemoryName()))
        return {};
    return fmt::format("needs {} memory at its peak: {} against {}", changeInWords(before, after, "less", "as much"),
                       bytesText(after), bytesText(before));
}

std::optional<Finding> leakVerdict(const RunPair& pair) {
    const std::string before = leakRateText(pair.before);
    const std::string after = leakRateText(pair.after);
    if (!before.empty() && isKnownNotToLeak(pair.after))
        return Finding{"leak gone", Severity::Info,
                       fmt::format("The leak is gone: memory grew {}, and is now level.", before),
                       fmt::format("It grew in {}, and does not in {}.", pair.baseline, pair.other)};
    if (!before.empty() && !after.empty())
        return Finding{"leak stays", Severity::Problem,
                       fmt::format("It still leaks: memory grew {}, and now grows {}.", before, after)};
    if (!after.empty() && isKnownNotToLeak(pair.before))
        return Finding{"new leak", Severity::Problem,
                       fmt::format("{} leaks {}, and {} does not.", pair.other, after, pair.baseline)};
    return std::nullopt;
}

Finding speedVerdict(const RunPair& pair, const Speedup& speedup) {
    const std::string times =
        fmt::format("{} against {}", timeText(pair.after.passTime().value_or(Duration()).milliseconds),
                    timeText(pair.before.passTime().value_or(Duration()).milliseconds));
    const std::string warning = speedupWarning(pair.comparison, pair.comparison.layers.at(0), pair.place);
    const std::string caveat = warning.empty() ? "" : " (" + warning + ")";
    if (const auto perSample = speedupPerSample(pair.comparison, pair.place))
        return {"throughput", Severity::Info,
                fmt::format("{} {} {} the samples a second of {}, at another batch size: a batch takes {}{}.",
                            pair.other, pair.hasForecast() ? "would handle about" : "handles", ratioText(*perSample),
                            pair.baseline, times, caveat)};
    if (isUnclear(speedup))
        return {"same speed", Severity::Info,
                fmt::format("{} is as fast as {}, within the {}: {}{}.", pair.other, pair.baseline,
                            pair.hasForecast() ? "forecast's error" : "noise", times, caveat)};
    const bool isFaster = speedup.ratio > 1;
    return {isFaster ? "faster" : "slower", Severity::Info,
            fmt::format("{} {} {} {} than {}: {}{}.", pair.other, pair.hasForecast() ? "would be about" : "is",
                        ratioText(isFaster ? speedup.ratio : 1 / speedup.ratio), isFaster ? "faster" : "slower",
                        pair.baseline, times, caveat)};
}

/// Of runs that were not both timed.
Finding countVerdict(const RunPair& pair) {
    if (const auto change = costChangeOf(pair.comparison, pair.place))
        return *change;
    if (const auto change = weightChangeOf(pair.comparison, pair.place))
        return *change;
    if (const std::string memory = memoryChangeText(pair); !memory.empty())
        return {"other memory", Severity::Info, fmt::format("{} {} in {}.", pair.other, memory, pair.baseline)};
    if (const auto cost = figureIn(pair.comparison.layers.at(0), column("params"), 0);
        cost && cost == figureIn(pair.comparison.layers.at(0), column("params"), pair.place) &&
        !pair.before.passTime() && !pair.after.passTime())
        return {"same costs", Severity::Info,
                sharedCostOf(pair.comparison.runs).key == "flops" ? "Their FLOPs and parameters are the same."
                                                                  : "They have the same number of parameters.",
                "Neither was timed."};
    return {"not comparable", Severity::Info,
            fmt::format("Their speeds cannot be compared, because {} was not timed.",
                        pair.before.passTime() ? pair.other : pair.baseline)};
}

} // namespace

ComparisonVerdict verdictOn(const Comparison& comparison) {
    const RunPair pair{comparison, runToJudge(comparison)};
    if (pair.place == 0)
        return {{"one run", Severity::Info, "This is " + pair.baseline + " at each batch size."},
                ComparisonVerdict::Subject::BatchSizes};
    if (const auto leak = leakVerdict(pair))
        return {*leak, ComparisonVerdict::Subject::Memory, pair.place};
    const auto speedup = comparison.speedup(pair.place);
    Finding finding = speedup ? speedVerdict(pair, *speedup)
                      : comparison.likeness[pair.place].comparesWhole()
                          ? countVerdict(pair)
                          : Finding{"not comparable", Severity::Info, mismatchNote(comparison, pair.place)};
    const std::string memory = memoryChangeText(pair);
    if (speedup && !memory.empty())
        finding.text = "It " + memory + ".";
    if (const auto& values = pair.after.values) {
        finding.title += " " + shortValuesText(*values);
        if (!values->isSame())
            return {finding, ComparisonVerdict::Subject::Values, pair.place};
    }
    const bool isAboutMemory = pair.before.layers.empty() || pair.after.layers.empty() ||
                               (pair.hasHistories() && !memory.empty() && (!speedup || isUnclear(*speedup)));
    return {finding, isAboutMemory ? ComparisonVerdict::Subject::Memory : ComparisonVerdict::Subject::Layers,
            pair.place};
}

Headlines verdictFigures(const Comparison& comparison) {
    const RunPair pair{comparison, runToJudge(comparison)};
    Headlines times;
    Headlines peaks;
    for (const std::size_t place : std::set<std::size_t>{0, pair.place}) {
        const Run& run = *comparison.runs[place];
        if (const auto time = run.passTime())
            times.push_back({pair.labels[place], time->milliseconds, Unit::Milliseconds, durationText(time)});
        if (const auto peak = run.peakBytes())
            peaks.push_back({"peak, " + pair.labels[place], *peak, Unit::Bytes, kindOf(run)->memoryName()});
    }
    if (const auto speedup = pair.place > 0 ? comparison.speedup(pair.place) : std::nullopt)
        times.push_back({pair.hasForecast() ? "speed-up (forecast)" : "speed-up",
                         isUnclear(*speedup) ? Cell("none") : Cell(speedup->ratio), Unit::Ratio, speedupText(speedup)});
    for (const auto& [key, noun] : {std::pair("flops", "FLOPs"), {"params", "params"}}) {
        const auto before = figureIn(comparison.layers.at(0), column(key), 0);
        const auto after = figureIn(comparison.layers.at(0), column(key), pair.place);
        if (times.size() < 3 && before && after && !pair.after.passTime())
            times.push_back({noun, percentChangeText(*before, *after), Unit::Text,
                             countText(*after) + " against " + countText(*before)});
    }
    if (const auto& values = pair.after.values)
        times.push_back({"output error", values->error, Unit::Error, "Against " + values->reference});
    times.insert(times.end(), peaks.begin(), peaks.end());
    return times;
}

Findings findingsBetween(const Comparison& comparison) {
    const ComparisonVerdict verdict = verdictOn(comparison);
    Findings found{verdict.finding};
    if (verdict.subject == ComparisonVerdict::Subject::Memory)
        found[0].place = Finding::Place::Memory;
    if (verdict.run == 0)
        return found;
    for (const auto find : {costChangeOf, layerChangeOf, weightChangeOf}) {
        const auto change =
            comparison.likeness[verdict.run].comparesWhole() ? find(comparison, verdict.run) : std::nullopt;
        if (change && change->code != found[0].code)
            found.push_back(*change);
    }
    const std::vector<ComparedLayer> layers = layersAtDepth(comparison, suggestedDepth(comparison));
    const auto loss = [&](const ComparedLayer& layer) {
        return layer.speedup(verdict.run) && !isNoise(comparison.runs, layer, verdict.run)
                   ? changeIn(layer, column("time_ms"), verdict.run).value_or(0)
                   : 0;
    };
    const auto worst = std::ranges::max_element(layers, {}, loss);
    const double whole = comparison.runs[verdict.run]->passTime().value_or(Duration()).milliseconds;
    if (worst != layers.end() && loss(*worst) > 0.05 * whole)
        found.push_back({"slower layer", Severity::Advice,
                         fmt::format("{} loses the most time in {}: {}.", layerLabel(*worst),
                                     runLabels(comparison.runs)[verdict.run], timeText(loss(*worst))),
                         "", Finding::Place::Layer, worst->path});
    return found;
}

bool isNoise(const Runs& runs, const ComparedLayer& layer, std::size_t run) {
    const auto own = layer.speedup(run);
    if (!own || isUnclear(*own))
        return own.has_value();
    const auto before = runs[0]->passTime();
    const auto after = runs[run]->passTime();
    const auto whole = speedupOf(before, after);
    return whole && before && after && whole->withinNoise &&
           std::abs(changeIn(layer, column("time_ms"), run).value_or(0)) <=
               (before->spread.value_or(0) + after->spread.value_or(0)) / 2;
}

} // namespace layerscope
