#include "core/analysis/forecast/forecaster.h"

#include "core/analysis/forecast/batch_search.h"
#include "core/analysis/forecast/changes.h"
#include "core/analysis/forecast/replay.h"
#include "core/analysis/forecast/script_basis.h"
#include "core/base/units.h"
#include "core/model/layers/input_binding.h"

#include <fmt/format.h>

#include <algorithm>

namespace layerscope {
namespace {

std::int64_t batchCeiling(const Plan& plan, const PlanLimits& limits) {
    // Inference runs every chunk of a batch, so with microbatches a search has to end somewhere.
    const std::int64_t affordable = plan.microbatch && !plan.training ? 256 * *plan.microbatch : limits.largestBatch;
    return std::max(plan.batch, std::min(limits.largestBatch, affordable));
}

std::string whyNoOtherBatch(const Simulation& failed) {
    if (failed.refused)
        return failed.failure;
    return fmt::format("It fails at another batch size, which is probably fixed in the graph ({}). Export it with "
                       "dynamic_shapes=({{0: torch.export.Dim.DYNAMIC}},).",
                       failed.failure);
}

std::vector<ForecastPeaks> inOrder(const std::map<std::int64_t, ForecastPeaks>& byBatch) {
    std::vector<ForecastPeaks> list;
    list.reserve(byBatch.size());
    for (const auto& [batch, peaks] : byBatch)
        list.push_back(peaks);
    return list;
}

} // namespace

Forecaster::Forecaster(const RunSettings& settings)
    : m_task(std::get<ForecastTask>(settings.task)), m_tf32(settings.tf32 ? Tf32::Always : Tf32::Convolutions),
      m_autocastsToBFloat16(settings.mixedPrecision() == MixedPrecision::BFloat16) {}

Forecast Forecaster::forecast(const Recording& recording) {
    m_wanted.reset();
    const Simulation& asked = *recording.simulations.at(0);
    if (!m_margin)
        m_margin = marginOf(asked, m_task);
    Forecast found{.peaks = peaksOf(asked), .marginBytes = m_margin};
    addTime(recording, found);
    if (recording.script)
        addScript(*recording.script, found);
    addOwnCard(recording, found);
    addCards(recording, found); // last, since its searches are many
    return found;
}

void Forecaster::addOwnCard(const Recording& recording, Forecast& found) {
    const auto budget = budgetOf(m_task);
    if (!budget || m_task.standsForRun)
        return;
    if (recording.operatorLog->conditions.device.kind != DeviceKind::Meta) {
        found.batchNote = "Other batch sizes were not tried, because each would take real steps on the CPU.";
        return;
    }
    searchBatches(recording, *budget, found);
    if (recording.script) // nothing else about it can be changed from outside
        return;
    if (m_wanted && !found.largestBatch)
        addUnfinishedSearch(recording, found);
    searchTokens(recording, *budget, found);
    if (m_task.training && !found.peaks.fits)
        addCombinations(recording, *budget, found);
    addAlternatives(recording, found);
}

const Simulation* Forecaster::simulationOf(const Recording& recording, const Plan& plan, const Progress& progress) {
    for (const auto& simulation : recording.simulations) {
        if (simulation->plan == plan)
            return simulation.get();
    }
    if (!m_wanted)
        m_wanted = {plan, progress};
    return nullptr;
}

const ForecastPeaks& Forecaster::peaksOf(const Simulation& simulation) {
    const auto [known, isNew] = m_replayed.try_emplace(&simulation);
    if (isNew)
        known->second = replay(simulation, m_task);
    return known->second;
}

void Forecaster::searchBatches(const Recording& recording, std::int64_t budget, Forecast& found) {
    const Plan& asked = recording.simulations[0]->plan;
    const PlanLimits limits = recording.limits.value_or(PlanLimits());
    std::map<std::int64_t, ForecastPeaks> tried{{asked.batch, found.peaks}};
    const auto peaksAt = [&](std::int64_t batch) -> std::optional<ForecastPeaks> {
        if (recording.script)
            return tried[batch] = replay(scaledToBatch(*recording.simulations[0], *recording.script, batch), m_task);
        const Simulation* simulation =
            simulationOf(recording, asked.atBatch(batch), {fmt::format("Trying a batch of {}", batch)});
        if (simulation && simulation->failure.empty())
            return tried[batch] = peaksOf(*simulation);
        if (simulation)
            found.batchNote = whyNoOtherBatch(*simulation);
        return std::nullopt;
    };

    const std::int64_t ceiling = batchCeiling(asked, limits);
    if (limits.fixedBecause.empty())
        found.largestBatch = largestFittingBatch(found.peaks, budget, ceiling, peaksAt);
    else
        found.batchNote = "No other batch size can be tried. " + limits.fixedBecause;
    const std::int64_t largest = found.largestBatch.value_or(0);
    if (recording.script && found.largestBatch)
        found.batchNote = largest == ceiling ? "Memory allows more, but no larger batch was tried."
                                             : "Other batch sizes are scaled from the script's own.";
    else if (largest == ceiling)
        found.batchNote = "Memory allows more, but no larger batch can be tried with this graph and these settings.";
    for (int quarters = 1; !m_task.standsForRun && quarters < 4 && largest * quarters > 7;
         ++quarters) { // points for the chart
        if (!peaksAt(largest * quarters / 4))
            break;
    }
    found.byBatch = inOrder(tried);
}

/// Until the search has its answer, every batch size that was traced for any card tells something.
void Forecaster::addUnfinishedSearch(const Recording& recording, Forecast& found) {
    const Plan& asked = recording.simulations[0]->plan;
    std::map<std::int64_t, ForecastPeaks> known;
    for (const auto& simulation : recording.simulations) {
        if (simulation->failure.empty() && simulation->plan == asked.atBatch(simulation->plan.batch))
            known[simulation->plan.batch] = peaksOf(*simulation);
    }
    found.byBatch = inOrder(known);
    const auto failing =
        std::find_if(found.byBatch.begin(), found.byBatch.end(), [](const auto& it) { return !it.fits; });
    const std::string atLeast =
        failing == found.byBatch.begin() ? "" : "at least " + groupedText(std::prev(failing)->batch);
    const std::string below = failing == found.byBatch.end() ? "" : "below " + groupedText(failing->batch);
    found.batchNote =
        fmt::format("The largest batch that fits is {}{}{}. The sizes that would settle it have not been traced yet.",
                    atLeast, atLeast.empty() || below.empty() ? "" : " and ", below);
}

void Forecaster::searchTokens(const Recording& recording, std::int64_t budget, Forecast& found) {
    const std::int64_t longest = recording.limits.value_or(PlanLimits()).largestTokens;
    const auto own = tokensOf(recording.operatorLog->conditions.inputs);
    if (longest == 0 || !own)
        return;
    // The search for a batch serves here too, in steps of so many tokens.
    const std::int64_t step = longest >= 512 ? 64 : 1;
    const auto peaksAt = [&](std::int64_t steps) -> std::optional<ForecastPeaks> {
        const std::int64_t tokens = std::min(steps * step, longest);
        Plan plan = recording.simulations[0]->plan;
        plan.tokens = tokens == own ? std::nullopt : std::optional(tokens);
        const Simulation* simulation = simulationOf(recording, plan, {fmt::format("Trying {} tokens", tokens)});
        if (!simulation || !simulation->failure.empty())
            return std::nullopt;
        ForecastPeaks peaks = peaksOf(*simulation);
        peaks.batch = steps;
        return peaks;
    };
    const auto start = peaksAt(std::max<std::int64_t>(1, std::min(*own, longest) / step));
    if (const auto steps =
            start ? largestFittingBatch(*start, budget, (longest + step - 1) / step, peaksAt) : std::nullopt)
        found.largestTokens = std::min(*steps * step, longest);
}

void Forecaster::addCombinations(const Recording& recording, std::int64_t budget, Forecast& found) {
    const Plan& asked = recording.simulations[0]->plan;
    Plan recomputing = asked;
    recomputing.training.value().recompute = true;
    recomputing.traced = true;
    const Simulation* recomputed = simulationOf(recording, recomputing, {"Trying checkpointing"});
    if (!recomputed)
        return;
    const Shortage shortage{*recording.operatorLog,
                            recomputed->operatorLog ? *recomputed->operatorLog : *recording.operatorLog, budget,
                            found.largestBatch.has_value()};
    for (std::vector<Change>& list : combinationsFor(asked, recording.limits.value_or(PlanLimits()), shortage)) {
        // What fits is not offered again with more changes.
        std::vector<std::pair<bool, bool>> fitting;
        for (Change& change : list) {
            const std::pair saves{change.plan.training.value().recompute, change.resizes};
            if (std::any_of(fitting.begin(), fitting.end(),
                            [&](auto it) { return it.first <= saves.first && it.second <= saves.second; }))
                continue;
            change.plan.traced = m_task.card.value().hasSpeed();
            const Simulation* simulation = simulationOf(recording, change.plan, {"Trying " + change.name});
            if (!simulation || !simulation->failure.empty() || !peaksOf(*simulation).fits)
                continue;
            fitting.push_back(saves);
            found.combinations.push_back({change.name, peaksOf(*simulation), timeOf(*simulation),
                                          change.plan.training.value().gpus, false, change.plan});
        }
    }
    std::stable_sort(found.combinations.begin(), found.combinations.end(), [](const auto& a, const auto& b) {
        return a.time.value_or(Duration()).milliseconds < b.time.value_or(Duration()).milliseconds;
    });
}

void Forecaster::addAlternatives(const Recording& recording, Forecast& found) {
    auto changes = changesTo(recording.simulations[0]->plan, recording.limits.value_or(PlanLimits()));
    if (!found.largestBatch && !m_wanted) // the graph takes no other size
        std::erase_if(changes, [](const Change& change) { return change.resizes; });
    const auto& training = recording.operatorLog->conditions.training;
    if (training && training->recomputed && !training->settings.recompute) // its own code does that already
        std::erase_if(changes, [](const Change& change) { return change.plan.training.value().recompute; });
    const auto isMixed = [](const Plan& plan) {
        return plan.training && plan.training->mixedPrecision != MixedPrecision::Off;
    };
    if (training && training->settings.mixedPrecision == MixedPrecision::Off &&
        elementBytes(recording.operatorLog->conditions.precision) == 2)
        std::erase_if(changes, [&](const Change& change) { return isMixed(change.plan); });
    const bool wasMixed = isMixed(recording.simulations[0]->plan);
    int step = 0;
    for (const Change& change : changes) {
        const Simulation* simulation =
            simulationOf(recording, change.plan, {"Trying change", ++step, static_cast<int>(changes.size())});
        if (simulation && simulation->failure.empty()) // a change that this model does not allow is not offered
            found.alternatives.push_back({.change = change.name,
                                          .peaks = peaksOf(*simulation),
                                          .addsMixedPrecision = !wasMixed && isMixed(change.plan),
                                          .plan = change.plan});
    }
}

} // namespace layerscope
