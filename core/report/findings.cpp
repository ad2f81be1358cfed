#include "core/report/findings.h"

#include "core/analysis/memory/growth.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/report/kinds/layer_table.h"
#include "core/report/sections/conditions.h"
#include "core/report/sections/forecast.h"
#include "core/report/sections/history.h"
#include "core/report/sections/snapshot.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <span>

namespace layerscope {
namespace {

using Where = Finding::Place;

std::string shareText(double part, double whole) {
    return percentText(100 * part / whole);
}

std::string layerText(const Row& row) {
    const std::string name = parseInteger(row.path) ? "Layer " + row.path : row.path;
    return name.empty() ? "The top module" : row.type.empty() ? name : name + " (" + row.type + ")";
}

bool hasNotice(const Run& run, NoticeCode code) {
    return std::ranges::count(run.notices, code, &Notice::code) > 0;
}

// Each rule below adds what it finds. The table after them says which kinds of run it is asked about, so a rule may
// take the sections of those kinds for granted.

void scriptOutOfMemory(const Run& run, Findings& found) {
    if (const auto& failure = run.script->outOfMemory)
        found.push_back({fmt::format("Out of memory in step {}", failure->step),
                         fmt::format("In the {} phase, at {}.", failure->phase, lineText(failure->line)),
                         Where::Training, "", true});
}

void leaks(const Run& run, Findings& found) {
    constexpr std::size_t most = 2;
    for (const Leak& leak : std::span(run.script->leaks).first(std::min(most, run.script->leaks.size())))
        found.push_back(
            {leak.bytesPerStep > 0 ? "Leaks " + bytesText(leak.bytesPerStep) + " a step" : "Leaks a graph each step",
             "What " + lineText(leak.line) + " makes stays in memory.", Where::Training, "", true});
}

void slowLoader(const Run& run, Findings& found) {
    if (const ScriptRank* rank = run.script->shown(); rank && hasNotice(run, NoticeCode::Starved))
        found.push_back({shareText(rank->steady.seconds.data, rank->steady.seconds.total()) + " waiting for data",
                         "The loader does not keep up. Give it more workers.", Where::Training, "", true});
}

void hostWaits(const Run& run, Findings& found) {
    const Script& script = *run.script;
    if (!script.shown() || script.waits.empty() || !hasNotice(run, NoticeCode::HostWaits))
        return;
    const Period& steady = script.shown()->steady;
    const HostWait& wait = *std::ranges::max_element(script.waits, {}, &HostWait::milliseconds);
    found.push_back({"The host waits " + timeText(wait.milliseconds),
                     fmt::format("At {}, in a step of {}.", lineText(wait.line),
                                 timeText(steady.millisecondsInStep(steady.seconds.total()))),
                     Where::Training, "", true});
}

void memoryMargin(const Run& run, Findings& found) {
    const bool fits = run.forecast->peaks.fits;
    if (const auto margin = run.forecast->marginBytes)
        found.push_back({fits ? bytesText(*margin) + " to spare" : bytesText(-*margin) + " short",
                         "The forecast for " + cardText(run) + ".", Where::Fit, "", !fits});
}

void fittingSequences(const Run& run, Findings& found) {
    if (const Serving& serving = *run.forecast->serving; run.card())
        found.push_back({groupedText(serving.sequences) + " sequences fit",
                         fmt::format("The forecast at {} tokens each.", groupedText(serving.contextTokens)), Where::Fit,
                         "", serving.sequences == 0});
}

void fittingCards(const Run& run, Findings& found) {
    const auto& cards = run.forecast->cards;
    const auto judged = std::ranges::count_if(cards, [](const CardForecast& it) { return it.fits.has_value(); });
    const auto others = std::ssize(cards) - judged;
    if (!cards.empty())
        found.push_back(
            {fmt::format("Fits {} of {} cards", std::ranges::count(cards, true, &CardForecast::fits), judged),
             fmt::format("The forecast at batch {}.", run.forecast->peaks.batch) +
                 (others > 0 ? fmt::format(" It leaves out {}, which would run other kernels.", others) : ""),
             Where::Fit});
}

void forecastMixedPrecision(const Run& run, Findings& found) {
    const Forecast& forecast = *run.forecast;
    const auto mixed = std::ranges::find_if(forecast.alternatives, &Alternative::addsMixedPrecision);
    if (mixed != forecast.alternatives.end() && mixed->peaks.allocatedBytes < forecast.peaks.allocatedBytes)
        found.push_back({bytesText(forecast.peaks.allocatedBytes - mixed->peaks.allocatedBytes) + " less if mixed",
                         "Mixed precision would save that, by the forecast.", Where::Fit});
}

void launchBound(const Run& run, Findings& found) {
    if (hasNotice(run, NoticeCode::LaunchBound))
        found.push_back({percentText(100 * run.forecast->waitingShare) + " waiting for launches",
                         "By the forecast. A larger batch would use the card better.", Where::Fit});
}

void wastedGpuTime(const Run& run, Findings& found) {
    constexpr double worthAWord = 0.1;
    const TimeShares shares = run.trace->shares.value_or(TimeShares());
    if (shares.idle > worthAWord * shares.total())
        found.push_back({"The GPU idles " + shareText(shares.idle, shares.total()),
                         shares.idleCauses.empty()
                             ? "Of the traced time."
                             : "Meanwhile the CPU is mostly in: " + shares.idleCauses[0].what + ".",
                         Where::Timeline, "", shares.idle > shares.computing / 2});
    if (shares.communication > worthAWord * shares.total())
        found.push_back({shareText(shares.communication, shares.total()) + " communication",
                         "No computing overlaps it.", Where::Timeline});
}

void snapshotPeak(const Run& run, Findings& found) {
    const SnapshotSection& section = *run.snapshot;
    found.push_back({bytesText(section.peakRequestedBytes) + " at the peak",
                     "The allocator reserved up to " + bytesText(section.peakReservedBytes) + ".", Where::Memory});
    if (!section.contents)
        return;
    const Snapshot& snapshot = *section.contents;
    const DeviceMemory& memory = snapshot.devices.at(0);
    if (const auto failures = outOfMemoryEvents(snapshot, memory); !failures.empty())
        found.push_back(
            {"Out of memory for " + bytesText(failures.back().askedBytes),
             failures.back().isFragmentation() ? "Enough was free, but not in one piece." : "The card was full.",
             Where::Memory, "", true});
    const MemoryState state = stateAt(snapshot, memory, levelsOf(memory).peakMoment());
    if (!state.lines.empty())
        found.push_back(
            {bytesText(state.lines[0].bytes) + " from one place", lineName(snapshot, state.lines[0]), Where::Memory});
    found.push_back({bytesText(state.fragmentation.strandedBytes) + " stranded",
                     "It lies between blocks at the peak, and cannot be given back.", Where::Memory});
}

/// False where there is no series, or where a script's leak has been traced to its line, which says more.
bool hasTrendToTell(const Run& run) {
    return run.history && run.history->highestBytes() && (!run.script || run.script->leaks.empty());
}

void memoryGrowth(const Run& run, Findings& found) {
    if (!hasTrendToTell(run) || !run.history->growth)
        return;
    const auto [bytes, period] = growthRate(*run.history);
    found.push_back(
        {"Grows " + bytesText(bytes) + " " + period, "A steady rise suggests a leak.", Where::Memory, "", true});
}

void highestMemory(const Run& run, Findings& found) {
    const auto highest = run.history ? run.history->highestBytes() : std::nullopt;
    if (!highest)
        return;
    const auto capacity = run.history->capacityBytes();
    found.push_back({bytesText(*highest) + " at most",
                     capacity > 0
                         ? fmt::format("That is {} of the device's {}.",
                                       shareText(static_cast<double>(*highest), static_cast<double>(*capacity)),
                                       bytesText(*capacity))
                         : fmt::format("The highest point of the memory ({}).", seriesText(run.history->series[0])),
                     Where::Memory});
}

void levelMemory(const Run& run, Findings& found) {
    if (hasTrendToTell(run) && !run.history->growth && run.history->trend == Trend::Level)
        found.push_back({"Level over " + pluralText(static_cast<std::int64_t>(run.history->length()), "point"),
                         trendText(*run.history), Where::Memory});
}

void courseOfLog(const Run& run, Findings& found) {
    if (!hasTrendToTell(run))
        return;
    const auto& points = run.history->series[0].points;
    if (!run.history->growth && run.history->trend != Trend::Level)
        found.push_back(
            {"No verdict from " + pluralText(std::ssize(points), "point"), trendText(*run.history), Where::Memory});
    if (points.size() > 1)
        found.push_back({bytesText(points.back().bytes) + " at the end",
                         "It began at " + bytesText(points.front().bytes) + ".", Where::Memory});
}

/// The one of the rows at or above `depth` with most of the cost; null if none has any.
const Row* costliest(const RowTree& rows, const Column& cost, int depth) {
    const Row* best = nullptr;
    double most = 0;
    for (const Row& row : rows) {
        if (const double value = row.depth <= depth ? numberIn(cost.cell(row)).value_or(0) : 0; value > most) {
            most = value;
            best = &row;
        }
    }
    return best;
}

/// From the top, for as long as one child has nearly all of its parent's cost.
const Row* costliestPart(const Run& run, const Column& cost) {
    constexpr double nearlyAll = 0.8;
    constexpr double standsOut = 0.15; // one of many equal blocks says less than their list
    const auto valueOf = [&](const Row& row) { return numberIn(cost.cell(row)).value_or(0); };
    IndexedList<RowIndex, const Row*> largestChild(run.layers.size(), nullptr);
    for (const Row& row : run.layers) {
        if (row.parent && (!largestChild[row.parent] || valueOf(row) > valueOf(*largestChild[row.parent])))
            largestChild[row.parent] = &row;
    }
    const Row* part = largestChild[topRow];
    while (part && largestChild[part->layer] && valueOf(*part) > nearlyAll * valueOf(run.layers[topRow]) &&
           valueOf(*largestChild[part->layer]) > standsOut * valueOf(*part))
        part = largestChild[part->layer];
    return part;
}

void largestCosts(const Run& run, Findings& found) {
    if (run.layers.empty())
        return;
    const Row& whole = run.layers[topRow];
    const bool isTimed = whole.timePercent.has_value();
    const Column& cost = column(isTimed ? "time_percent" : whole.costs ? "flops" : "params");
    const std::string time = std::string(run.origin == Origin::Forecast ? "forecast " : "") +
                             (run.hasBackward() && !sharesBothPasses(run) ? "forward time" : "time");
    const std::string what = isTimed ? time : whole.costs ? "FLOPs" : "parameters";
    const double total = numberIn(cost.cell(whole)).value_or(0);
    if (total <= 0)
        return;
    const auto titleOf = [&](const Row& row) {
        return shareText(numberIn(cost.cell(row)).value_or(0), total) + " of the " + what;
    };
    const Row* layer = costliest(run.flatLayers, cost, std::numeric_limits<int>::max());
    if (const Row* part = costliestPart(run, cost); part && (!layer || part->layer != layer->layer))
        found.push_back({titleOf(*part), layerText(*part) + " is the largest part.", Where::Layer, part->path});
    if (layer)
        found.push_back(
            {titleOf(*layer), layerText(*layer) + " is the largest single layer.", Where::Layer, layer->path});
    if (const Row* kind = costliest(run.operators, cost, 0))
        found.push_back({titleOf(*kind), kind->type + " is the costliest kind of operator.", Where::Operators});
}

void readsBackToHost(const Run& run, Findings& found) {
    if (const Row* reader = costliest(run.flatLayers, column("host_transfers"), std::numeric_limits<int>::max()))
        found.push_back({pluralText(run.layers[topRow].costs.value_or(Costs()).hostTransfers, "wait") + " for the host",
                         "Each reads a value back, as .item() does, which stalls a GPU. Most are in " +
                             (reader->path.empty() ? "the top module's own code" : reader->path) + ".",
                         Where::Layer, reader->path, true});
}

bool isAllInFloat32(const Run& run) {
    return weightQuantization(run) == Quantization::None && run.settings.mixedPrecision() == MixedPrecision::Off &&
           (run.execution ? run.execution->conditions.precision : run.model->savedPrecision()) == DType::Float32;
}

void activationsInFloat32(const Run& run, Findings& found) {
    if (const auto saved = run.layers[topRow].backward.value_or(BackwardCosts()).savedBytes;
        saved > 0 && isAllInFloat32(run))
        found.push_back({"Up to " + bytesText(*saved / 2) + " less if mixed",
                         "Mixed precision halves at most the saved activations. A forecast tells how much.",
                         Where::Fit});
}

void weightsInFloat32(const Run& run, Findings& found) {
    if (const Sizes sizes = run.layers[topRow].sizes.value_or(Sizes()); sizes.params > 0 && isAllInFloat32(run))
        found.push_back({"Up to " + bytesText(sizes.weightBytes / 2) + " less in 16 bits",
                         "That is half of its weights, which are in float32.", Where::Layer, ""});
}

struct FindingRule {
    void (*find)(const Run&, Findings&);
    /// Empty for every kind.
    std::vector<RunKind> kinds;
};

/// The most telling first.
const std::vector<FindingRule> findingRules{
    {scriptOutOfMemory, {RunKind::Script}},
    {leaks, {RunKind::Script}},
    {slowLoader, {RunKind::Script}},
    {hostWaits, {RunKind::Script}},
    {memoryMargin, {RunKind::Forecast}},
    {fittingSequences, {RunKind::Serving}},
    {fittingCards, {RunKind::Forecast, RunKind::Serving}},
    {forecastMixedPrecision, {RunKind::Forecast, RunKind::Serving}},
    {launchBound, {RunKind::Forecast, RunKind::Serving}},
    {wastedGpuTime, {RunKind::Trace}},
    {snapshotPeak, {RunKind::Snapshot}},
    {memoryGrowth, {RunKind::Training, RunKind::Log, RunKind::Script}},
    {highestMemory, {RunKind::Training, RunKind::Log, RunKind::Script}},
    {levelMemory, {RunKind::Training, RunKind::Log, RunKind::Script}},
    {courseOfLog, {RunKind::Log}},
    {largestCosts, {}},
    {readsBackToHost, {}},
    {activationsInFloat32, {RunKind::Training}},
    {weightsInFloat32, {RunKind::Index, RunKind::Profile}},
};

} // namespace

Findings findingsOf(const Run& run) {
    constexpr std::size_t most = 5;
    Findings found;
    for (const FindingRule& rule : findingRules) {
        if (rule.kinds.empty() || std::ranges::count(rule.kinds, run.kind()) > 0)
            rule.find(run, found);
    }
    std::stable_partition(found.begin(), found.end(), [](const Finding& each) { return each.isProblem; });
    found.resize(std::min(found.size(), most));
    return found;
}

} // namespace layerscope
