#include "core/report/findings.h"

#include "core/analysis/memory/growth.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/report/kinds/layer_table.h"
#include "core/report/sections/card_advice.h"
#include "core/report/sections/conditions.h"
#include "core/report/sections/forecast.h"
#include "core/report/sections/history.h"
#include "core/report/sections/snapshot.h"
#include "core/report/sections/tuning.h"
#include "core/report/sections/values.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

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

/// A notice that analysis has worded already. Its first sentence becomes the title.
struct NoticeRule {
    NoticeCode code;
    Severity severity;
    Where place;
};

/// The gravest first.
constexpr auto noticeRules = std::to_array<NoticeRule>({
    {NoticeCode::OutOfMemory, Severity::Problem, Where::Memory},
    {NoticeCode::LossNotFinite, Severity::Problem, Where::Memory},
    {NoticeCode::Exploding, Severity::Problem, Where::Norms},
    {NoticeCode::Vanishing, Severity::Problem, Where::Norms},
    {NoticeCode::Leak, Severity::Problem, Where::Memory},
    {NoticeCode::SlowerSteps, Severity::Problem, Where::Memory},
    {NoticeCode::ValidationGraphs, Severity::Problem, Where::Memory},
    {NoticeCode::WorkerMemory, Severity::Problem, Where::Memory},
    {NoticeCode::Growth, Severity::Problem, Where::Memory},
    {NoticeCode::EndedEarly, Severity::Problem, Where::Memory},
    {NoticeCode::DebugMode, Severity::Problem, Where::None},
    {NoticeCode::Recompiles, Severity::Problem, Where::None},
    {NoticeCode::EpochStall, Severity::Problem, Where::Memory},
    {NoticeCode::SlowLine, Severity::Problem, Where::Memory},
    {NoticeCode::Starved, Severity::Problem, Where::Memory},
    {NoticeCode::NothingTrained, Severity::Problem, Where::Memory},
    {NoticeCode::RecordingOff, Severity::Problem, Where::Memory},
    {NoticeCode::KeepsGraph, Severity::Problem, Where::Memory},
    {NoticeCode::GraphBreaks, Severity::Advice, Where::None},
    {NoticeCode::NotOptimized, Severity::Advice, Where::Norms},
    {NoticeCode::NoGradient, Severity::Advice, Where::Norms},
    {NoticeCode::NotOnGpu, Severity::Advice, Where::None},
    {NoticeCode::MadeUpValues, Severity::Advice, Where::None},
    {NoticeCode::HostWaits, Severity::Advice, Where::Memory},
    {NoticeCode::HostReads, Severity::Advice, Where::Layer},
    {NoticeCode::LaunchBound, Severity::Advice, Where::Gpus},
    {NoticeCode::SlowestRank, Severity::Info, Where::Memory},
    {NoticeCode::NoLeak, Severity::Info, Where::Memory},
});

/// The row with most of the cost among those that pass the test; null if none has any.
const Row* costliest(const RowTree& rows, const Column& cost, const std::function<bool(const Row&)>& passes = {}) {
    const Row* best = nullptr;
    double most = 0;
    for (const Row& row : rows) {
        if (const double value = !passes || passes(row) ? numberIn(cost.cell(row)).value_or(0) : 0; value > most) {
            most = value;
            best = &row;
        }
    }
    return best;
}

std::optional<Finding::Trial> atBatch(const Run& run, std::int64_t batch) {
    if (!run.runnable() || run.model->signature.locked() || batch == run.forecast.value().peaks.batch)
        return std::nullopt;
    RunSettings settings = run.settings;
    settings.batch = static_cast<int>(batch);
    return Finding::Trial{"Try Batch " + groupedText(batch), settings};
}

/// Adds what the words of a notice lack: the line, the layer or the run to try.
void pinDown(Finding& finding, NoticeCode code, const Run& run, std::ptrdiff_t earlierOfCode) {
    const Script none;
    const Script& script = run.script ? *run.script : none;
    const auto isItsCause = [&](const ScriptCause& it) { return it.code == code && earlierOfCode-- == 0; };
    if (const auto cause = std::ranges::find_if(script.causes, isItsCause); cause != script.causes.end()) {
        finding.line = cause->line;
        finding.severity = cause->isMinor ? Severity::Advice : finding.severity;
    } else if (code == NoticeCode::OutOfMemory && script.outOfMemory) {
        finding.line = script.outOfMemory->line;
        finding.layer = script.outOfMemory->layer;
    } else if (code == NoticeCode::LossNotFinite && script.firstNotFinite) {
        finding.line = script.firstNotFinite->birth.line;
        finding.layer = script.firstNotFinite->birth.layer;
    } else if (code == NoticeCode::NoGradient && !script.norms.withoutGradient.empty()) {
        finding.layer = script.norms.withoutGradient[0];
    } else if (code == NoticeCode::NotOptimized && !script.norms.notOptimized.empty()) {
        finding.layer = script.norms.notOptimized[0];
    } else if (code == NoticeCode::Leak && !script.leaks.empty()) {
        finding.title = "Memory leaks " + leakRateText(run) + ".";
        finding.line = script.leaks[0].line;
    } else if (code == NoticeCode::Leak && run.scriptForecast()) {
        finding.line = run.scriptForecast()->loop.keeper.line;
    } else if (code == NoticeCode::HostWaits && !script.waits.empty()) {
        finding.line = std::ranges::max_element(script.waits, {}, &HostWait::milliseconds)->line;
    } else if (code == NoticeCode::HostReads) {
        if (const Row* reader = costliest(run.flatLayers, column("host_transfers")))
            finding.layer = reader->path;
    } else if (code == NoticeCode::LaunchBound && run.forecast && run.forecast->peaks.fits) {
        const std::int64_t larger = 16 * run.forecast->peaks.batch;
        finding.trial = atBatch(run, std::min(larger, run.forecast->largestBatch.value_or(larger)));
    } else if (code == NoticeCode::EndedEarly && run.kind() == RunKind::Profile) { // its totals are too low
        finding.place = Finding::Place::None;
    } else if (code == NoticeCode::EndedEarly && run.kind() != RunKind::Script && !run.scriptForecast()) {
        finding.severity = Severity::Info; // the user has stopped it, or has had the error
    }
}

// Each rule below adds what it finds. The table after them says which kinds of run it is asked about, so a rule may
// take the sections of those kinds for granted.

void fromNotices(const Run& run, Findings& found) {
    for (const auto& [code, severity, place] : noticeRules) {
        if (code == NoticeCode::Growth && run.script && !run.script->leaks.empty()) // the line says more
            continue;
        std::ptrdiff_t earlier = 0;
        for (const Notice& notice : run.notices) {
            if (notice.code != code)
                continue;
            const std::size_t end = std::min(notice.text.find(". "), notice.text.size() - 1) + 1;
            found.push_back({std::string(nameOf(code)), severity, notice.text.substr(0, end),
                             std::string(trimmed(notice.text.substr(end))), place});
            found.back().remedy = notice.remedy;
            pinDown(found.back(), code, run, earlier++);
        }
    }
}

void checkedValues(const Run& run, Findings& found) {
    if (run.values)
        std::ranges::move(valueFindingsOf(run), std::back_inserter(found));
}

void tunedSpeed(const Run& run, Findings& found) {
    std::ranges::move(tuningFindings(run.tuning.value()), std::back_inserter(found));
}

void loggedLossNotFinite(const Run& run, Findings& found) {
    const auto& epochs = run.history.value().epochs;
    const auto diverged = [](const Epoch& epoch) { return !std::isfinite(epoch.meanLoss.value_or(0)); };
    if (const auto first = std::ranges::find_if(epochs, diverged); first != epochs.end())
        found.push_back({"loss not finite", Severity::Problem,
                         fmt::format("The loss became {} in epoch {}.",
                                     std::isnan(first->meanLoss.value_or(0)) ? "NaN" : "infinite", first->number),
                         "", Where::Memory});
}

void fitsTheCard(const Run& run, Findings& found) {
    const Forecast& forecast = run.forecast.value();
    if (!run.card())
        return;
    if (forecast.peaks.fits && forecast.script && !forecast.script->lasts) // the leak's finding says so
        return;
    if (forecast.peaks.fits) {
        const std::string largest = forecast.largestBatch ? largestBatchText(run) : "";
        return found.push_back({"fits", Severity::Info, verdictText(run), largest, Where::Gpus});
    }
    Finding shortage{"does not fit", Severity::Problem, verdictText(run), largestBatchText(run), Where::Gpus};
    if (!forecast.combinations.empty()) {
        const Alternative& quickest = forecast.combinations[0];
        shortage.text = "It would fit with " + quickest.change + ". " + shortage.text;
        if (const auto settings = withChange(run.settings, quickest))
            shortage.trial = {"Apply That", *settings};
    } else if (forecast.largestBatch > 0) {
        shortage.trial = atBatch(run, *forecast.largestBatch);
    }
    found.push_back(std::move(shortage));
}

void fitsSomeCard(const Run& run, Findings& found) {
    if (run.forecast.value().cards.empty())
        return;
    const auto picks = recommendedCards(run, {});
    if (picks.empty())
        found.push_back({"no card fits", Severity::Problem, "It fits none of the cards.",
                         "Choose one of them to see which changes would make it fit.", Where::Gpus});
    else
        found.push_back({"card", Severity::Info, "The smallest card that fits is " + picks[0].card + ".",
                         picks.size() > 1 ? "The fastest is " + picks[1].card + "." : "", Where::Gpus});
}

void idleGpu(const Run& run, Findings& found) {
    constexpr double worthAWord = 0.1;
    const TimeShares shares = run.trace.value().shares.value_or(TimeShares());
    if (shares.idle > worthAWord * shares.total())
        found.push_back(
            {"gpu idle", shares.idle > shares.computing / 2 ? Severity::Problem : Severity::Advice,
             "The GPU is idle for " + shareText(shares.idle, shares.total()) + " of the time.",
             shares.idleCauses.empty() ? "" : "Meanwhile the CPU is mostly in: " + shares.idleCauses[0].what + ".",
             Where::Timeline});
    if (shares.communication > worthAWord * shares.total())
        found.push_back({"communication", Severity::Advice,
                         "Communication takes " + shareText(shares.communication, shares.total()) + " of the time.",
                         "No computing overlaps it.", Where::Timeline});
}

void mixedPrecisionSaves(const Run& run, Findings& found) {
    const Forecast& forecast = run.forecast.value();
    const auto mixed = std::ranges::find_if(forecast.alternatives, &Alternative::addsMixedPrecision);
    const std::int64_t peak = forecast.peaks.allocatedBytes;
    if (mixed == forecast.alternatives.end() || peak - mixed->peaks.allocatedBytes < peak / 10)
        return;
    found.push_back({"mixed precision", Severity::Advice,
                     "Mixed precision would save " + bytesText(peak - mixed->peaks.allocatedBytes) + ".",
                     "The peak would be " + bytesText(mixed->peaks.allocatedBytes) + ", by the forecast.",
                     Where::Gpus});
    if (const auto settings = withChange(run.settings, *mixed))
        found.back().trial = {"Try Mixed Precision", *settings};
}

void largeWeightsInFloat32(const Run& run, Findings& found) {
    constexpr std::int64_t worthAWord = std::int64_t{1} << 30;
    const std::int64_t bytes = run.layers.at(topRow).sizes.value_or(Sizes()).weightBytes;
    if (bytes < worthAWord || weightQuantization(run) != Quantization::None ||
        run.execution.value().conditions.precision != DType::Float32)
        return;
    RunSettings halved = run.settings;
    halved.precision = DType::BFloat16;
    found.push_back({.code = "16-bit weights",
                     .severity = Severity::Advice,
                     .title = "16-bit weights would save up to " + bytesText(bytes / 2) + ".",
                     .trial = Finding::Trial{"Try bfloat16", halved}});
}

void snapshotHolders(const Run& run, Findings& found) {
    if (!run.snapshot.value().contents)
        return;
    const Snapshot& snapshot = snapshotOf(run);
    const DeviceMemory& memory = snapshot.devices.at(0);
    const MemoryState state = stateAt(snapshot, memory, levelsOf(memory).peakMoment());
    if (const std::int64_t stranded = state.fragmentation.strandedBytes; stranded > state.reservedBytes / 10)
        found.push_back({"fragmentation", Severity::Advice,
                         "Fragmentation wastes " + bytesText(stranded) + " at the peak.",
                         "Try PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True.", Where::Memory});
    if (!state.lines.empty())
        found.push_back({"largest holder", Severity::Info,
                         fmt::format("At the peak, the most memory comes from {}: {}.",
                                     lineName(snapshot, state.lines[0]), bytesText(state.lines[0].bytes)),
                         "", Where::Memory});
}

void nearlyFull(const Run& run, Findings& found) {
    const auto highest = run.history ? run.history->highestBytes() : std::nullopt;
    const auto capacity = run.history ? run.history->capacityBytes() : std::nullopt;
    if (highest && capacity > 0 && *highest > *capacity / 10 * 9)
        found.push_back({"nearly full", Severity::Advice,
                         fmt::format("The peak fills {} of the device's {}.",
                                     shareText(static_cast<double>(*highest), static_cast<double>(*capacity)),
                                     bytesText(*capacity)),
                         "A slightly larger batch may run out of memory.", Where::Memory});
}

void noGrowth(const Run& run, Findings& found) {
    const auto isOfMemory = [](const ScriptCause& it) { return it.bytes.has_value(); };
    if (!isKnownNotToLeak(run) || (run.script && std::ranges::any_of(run.script->causes, isOfMemory)))
        return;
    const MemorySeries& series = run.history.value().series.at(0);
    const auto count = static_cast<std::int64_t>(
        series.xUnit == XUnit::Step ? series.points.back().x : static_cast<double>(series.points.size()));
    const std::string extent =
        series.xUnit == XUnit::Second ? longTimeText(series.points.back().x) : pluralText(count, nameOf(series.xUnit));
    found.push_back({"no growth", Severity::Info, "No memory growth in " + extent + ".", "", Where::Memory});
}

/// From the top down, the deepest layer that has much of the cost and far more than any layer beside it. One of several
/// equal blocks is none. Null if there is no such layer.
const Row* hotspotOf(const Run& run, const Column& cost) {
    constexpr double much = 0.3;
    constexpr double farMore = 1.5;
    const auto valueOf = [&](const Row* row) { return row ? numberIn(cost.cell(*row)).value_or(0) : 0; };
    const Row* hotspot = nullptr;
    IndexedList<RowIndex, std::array<const Row*, 2>> largestChildren(run.layers.size(), {nullptr, nullptr});
    for (const Row& row : run.layers) {
        if (!row.parent)
            continue;
        auto& [first, second] = largestChildren[row.parent];
        if (!first || valueOf(&row) > valueOf(first))
            second = std::exchange(first, &row);
        else if (!second || valueOf(&row) > valueOf(second))
            second = &row;
    }
    for (RowIndex parent = topRow;;) {
        const auto [first, second] = largestChildren[parent];
        if (!first || valueOf(first) < much * valueOf(&run.layers[topRow]) ||
            valueOf(first) < farMore * valueOf(second))
            break;
        hotspot = second ? first : hotspot; // an only child is no news
        parent = first->layer;
    }
    // Nor is it news that the list of all blocks has nearly everything.
    const bool isWholeBody =
        hotspot && largestChildren[hotspot->layer][1] && valueOf(hotspot) > 0.8 * valueOf(&run.layers[topRow]);
    return isWholeBody ? nullptr : hotspot;
}

void largestCosts(const Run& run, Findings& found) {
    if (run.layers.empty() || run.settings.judgesValues())
        return;
    const Row& whole = run.layers[topRow];
    const bool isTimed = whole.timePercent.has_value();
    const Column& cost = column(isTimed ? "time_percent" : whole.costs ? "flops" : "params");
    const std::string time = std::string(run.origin == Origin::Forecast ? "forecast " : "") +
                             (run.hasBackward() && !sharesBothPasses(run) ? "forward time" : "time");
    const double total = numberIn(cost.cell(whole)).value_or(0);
    if (total <= 0)
        return;
    const auto shareOf = [&](const Row& row) { return numberIn(cost.cell(row)).value_or(0) / total; };
    const auto takes = [&](const Row& row) {
        return fmt::format(" takes {} of the {}.", percentText(100 * shareOf(row)),
                           isTimed       ? time
                           : whole.costs ? "FLOPs"
                                         : "parameters");
    };
    if (const Row* layer = hotspotOf(run, cost))
        found.push_back({"hotspot", Severity::Info, layerText(*layer) + takes(*layer), "", Where::Layer, layer->path});
    // That matrix products and convolutions take the time goes without saying.
    const auto isLight = [](const Row& row) { return row.depth == 0 && row.costs && row.costs->macs == 0; };
    if (const Row* kind = isTimed ? costliest(run.operators, cost, isLight) : nullptr;
        kind && shareOf(*kind) > 0.2 && whole.costs && whole.costs->macs > 0)
        found.push_back({"slow operator", Severity::Info, "The operator " + kind->type + takes(*kind),
                         "It has no matrix product, so its FLOPs understate it.", Where::Operators});
}

void notTimed(const Run& run, Findings& found) {
    if (run.origin == Origin::Dry && run.model->quantization == Quantization::None)
        found.push_back({.code = "not timed",
                         .title = "FLOPs and memory were counted without running the model.",
                         .text = "Run it to measure time too.",
                         .remedy = Remedy::Run});
}

struct FindingRule {
    void (*find)(const Run&, Findings&);
    /// Empty for every kind.
    std::vector<RunKind> kinds;
    /// It may find a problem, and so it must be quick: the run list asks it of every run.
    bool findsProblems = false;
};

/// Within each severity, the most telling first.
const std::vector<FindingRule> findingRules{
    {checkedValues, {RunKind::Values, RunKind::Profile}, true},
    {tunedSpeed, {RunKind::Tuning}},
    {fromNotices, {}, true},
    {loggedLossNotFinite, {RunKind::Log}, true},
    {fitsTheCard, {RunKind::Forecast, RunKind::Serving}, true},
    {fitsSomeCard, {RunKind::Forecast, RunKind::Serving}, true},
    {idleGpu, {RunKind::Trace}, true},
    {mixedPrecisionSaves, {RunKind::Forecast}},
    {largeWeightsInFloat32, {RunKind::Profile}},
    {snapshotHolders, {RunKind::Snapshot}},
    {nearlyFull, {RunKind::Training, RunKind::Log, RunKind::Script}},
    {noGrowth, {RunKind::Training, RunKind::Log, RunKind::Script}},
    {largestCosts, {}},
    {notTimed, {RunKind::Profile}},
};

Findings foundByRules(const Run& run, bool onlyProblems) {
    Findings found;
    for (const FindingRule& rule : findingRules) {
        if ((rule.findsProblems || !onlyProblems) && (rule.kinds.empty() || std::ranges::count(rule.kinds, run.kind())))
            rule.find(run, found);
    }
    if (run.model && run.model->kind == FileKind::Lent) { // only its own Python can run it again
        for (Finding& finding : found)
            finding.trial.reset();
    }
    const bool opensWithVerdict = run.settings.judgesValues() && !found.empty();
    std::ranges::stable_sort(found.begin() + (opensWithVerdict ? 1 : 0), found.end(), {}, &Finding::severity);
    return found;
}

} // namespace

Findings findingsOf(const Run& run) {
    return foundByRules(run, false);
}

Findings findingsOf(const Run& run, const ReportOptions& options) {
    Findings found = findingsOf(run);
    for (Finding& finding : found) {
        if (finding.remedy != Remedy::None)
            finding.text = trimmed(
                options.wording({.text = finding.sentences(), .remedy = finding.remedy}).substr(finding.title.size()));
        if (options.sourceLine && !finding.line.file.empty())
            finding.source = options.sourceLine(run, finding.line);
    }
    return found;
}

Findings problemsOf(const Run& run) {
    Findings found = foundByRules(run, true);
    std::erase_if(found, [](const Finding& each) { return each.severity != Severity::Problem; });
    return found;
}

bool isFinding(NoticeCode code) {
    return std::ranges::count(noticeRules, code, &NoticeRule::code) > 0;
}

} // namespace layerscope
