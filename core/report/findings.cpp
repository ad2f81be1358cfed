#include "core/report/findings.h"

#include "core/analysis/memory/growth.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/report/forecast_report.h"
#include "core/report/snapshot_report.h"
#include "core/report/summary.h"

#include <fmt/format.h>

#include <algorithm>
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

void addScriptFindings(const Run& run, const Script& script, Findings& found) {
    if (const auto& failure = script.outOfMemory)
        found.push_back({fmt::format("Out of memory in step {}", failure->step),
                         fmt::format("In the {} phase, at {}.", failure->phase, lineText(failure->line)),
                         Where::Training, "", true});
    constexpr std::size_t mostLeaks = 2;
    for (const Leak& leak : std::span(script.leaks).first(std::min(mostLeaks, script.leaks.size()))) {
        found.push_back(
            {leak.bytesPerStep > 0 ? "Leaks " + bytesText(leak.bytesPerStep) + " a step" : "Leaks a graph each step",
             "What " + lineText(leak.line) + " makes stays in memory.", Where::Training, "", true});
    }
    if (!script.shown())
        return;
    const Period& steady = script.shown()->steady;
    const double step = steady.millisecondsInStep(steady.seconds.total());
    if (hasNotice(run, NoticeCode::Starved))
        found.push_back({shareText(steady.seconds.data, steady.seconds.total()) + " waiting for data",
                         "The loader does not keep up. Give it more workers.", Where::Training, "", true});
    if (hasNotice(run, NoticeCode::HostWaits) && !script.waits.empty()) {
        const HostWait& wait = *std::ranges::max_element(script.waits, {}, &HostWait::milliseconds);
        found.push_back({"The host waits " + timeText(wait.milliseconds),
                         fmt::format("At {}, in a step of {}.", lineText(wait.line), timeText(step)), Where::Training,
                         "", true});
    }
}

void addHistoryFindings(const Run& run, const MemoryHistory& history, Findings& found) {
    const auto highest = history.highestBytes();
    if (!highest)
        return;
    const bool hasNamedLeak = run.script && !run.script->leaks.empty();
    if (history.growth && !hasNamedLeak) {
        const auto [bytes, period] = growthRate(history);
        found.push_back(
            {"Grows " + bytesText(bytes) + " " + period, "A steady rise suggests a leak.", Where::Memory, "", true});
    }
    const auto capacity = history.capacityBytes();
    found.push_back({bytesText(*highest) + " at most",
                     capacity > 0
                         ? fmt::format("That is {} of the device's {}.",
                                       shareText(static_cast<double>(*highest), static_cast<double>(*capacity)),
                                       bytesText(*capacity))
                         : fmt::format("The highest point of the memory ({}).", seriesText(history.series[0])),
                     Where::Memory});
    if (!history.growth && !hasNamedLeak && (history.trend == Trend::Level || run.origin == Origin::Log))
        found.push_back({(history.trend == Trend::Level ? "Level over " : "No verdict from ") +
                             pluralText(static_cast<std::int64_t>(history.length()), "point"),
                         trendText(history), Where::Memory});
    if (const auto& points = history.series[0].points; run.origin == Origin::Log && points.size() > 1)
        found.push_back({bytesText(points.back().bytes) + " at the end",
                         "It began at " + bytesText(points.front().bytes) + ".", Where::Memory});
}

void addForecastFindings(const Run& run, const Forecast& forecast, Findings& found) {
    if (const auto margin = forecast.marginBytes; margin && !forecast.serving)
        found.push_back({forecast.peaks.fits ? bytesText(*margin) + " to spare" : bytesText(-*margin) + " short",
                         "The forecast for " + cardText(run) + ".", Where::Fit, "", !forecast.peaks.fits});
    if (forecast.serving && run.card())
        found.push_back({groupedText(forecast.serving->sequences) + " sequences fit",
                         fmt::format("The forecast at {} tokens each.", groupedText(forecast.serving->contextTokens)),
                         Where::Fit, "", forecast.serving->sequences == 0});
    if (const auto& cards = forecast.cards; !cards.empty()) {
        const auto judged = std::ranges::count_if(cards, [](const CardForecast& it) { return it.fits.has_value(); });
        const auto others = std::ssize(cards) - judged;
        found.push_back(
            {fmt::format("Fits {} of {} cards", std::ranges::count(cards, true, &CardForecast::fits), judged),
             fmt::format("The forecast at batch {}.", forecast.peaks.batch) +
                 (others > 0 ? fmt::format(" It leaves out {}, which would run other kernels.", others) : ""),
             Where::Fit});
    }
    const auto mixed = std::ranges::find_if(forecast.alternatives, &Alternative::addsMixedPrecision);
    if (mixed != forecast.alternatives.end() && mixed->peaks.allocatedBytes < forecast.peaks.allocatedBytes)
        found.push_back({bytesText(forecast.peaks.allocatedBytes - mixed->peaks.allocatedBytes) + " less if mixed",
                         "Mixed precision would save that, by the forecast.", Where::Fit});
    if (hasNotice(run, NoticeCode::LaunchBound))
        found.push_back({percentText(100 * forecast.waitingShare) + " waiting for launches",
                         "By the forecast. A larger batch would use the card better.", Where::Fit});
}

void addTraceFindings(const TimeShares& shares, Findings& found) {
    constexpr double worthAWord = 0.1;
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

void addSnapshotFindings(const SnapshotSection& section, Findings& found) {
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

void addCostFindings(const Run& run, Findings& found) {
    const Row& whole = run.layers[topRow];
    const bool isTimed = whole.timePercent.has_value();
    const Column& cost = column(isTimed ? "time_percent" : whole.costs ? "flops" : "params");
    const std::string time = std::string(run.forecast ? "forecast " : "") +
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

void addMemoryFindings(const Run& run, Findings& found) {
    const Row& whole = run.layers[topRow];
    if (const Row* reader = costliest(run.flatLayers, column("host_transfers"), std::numeric_limits<int>::max()))
        found.push_back({pluralText(whole.costs.value_or(Costs()).hostTransfers, "wait") + " for the host",
                         "Each reads a value back, as .item() does, which stalls a GPU. Most are in " +
                             (reader->path.empty() ? "the top module's own code" : reader->path) + ".",
                         Where::Layer, reader->path, true});
    if (!run.model || run.forecast || !whole.sizes || weightQuantization(run) != Quantization::None ||
        run.settings.mixedPrecision() != MixedPrecision::Off ||
        (run.execution ? run.execution->conditions.precision : run.model->savedPrecision()) != DType::Float32)
        return;
    if (const auto saved = whole.backward.value_or(BackwardCosts()).savedBytes; saved > 0 && !run.script)
        found.push_back({"Up to " + bytesText(*saved / 2) + " less if mixed",
                         "Mixed precision halves at most the saved activations. A forecast tells how much.",
                         Where::Fit});
    else if (!run.training() && whole.sizes->params > 0)
        found.push_back({"Up to " + bytesText(whole.sizes->weightBytes / 2) + " less in 16 bits",
                         "That is half of its weights, which are in float32.", Where::Layer, ""});
}

} // namespace

Findings findingsOf(const Run& run) {
    constexpr std::size_t most = 5;
    Findings found;
    if (run.script)
        addScriptFindings(run, *run.script, found);
    if (run.forecast)
        addForecastFindings(run, *run.forecast, found);
    if (run.trace && run.trace->shares)
        addTraceFindings(*run.trace->shares, found);
    if (run.snapshot)
        addSnapshotFindings(*run.snapshot, found);
    if (run.history && !run.trace)
        addHistoryFindings(run, *run.history, found);
    if (!run.layers.empty()) {
        addCostFindings(run, found);
        addMemoryFindings(run, found);
    }
    std::stable_partition(found.begin(), found.end(), [](const Finding& each) { return each.isProblem; });
    found.resize(std::min(found.size(), most));
    return found;
}

} // namespace layerscope
