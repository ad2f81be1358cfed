#include "core/report/sections/tuning.h"

#include "core/analysis/compare/speedup.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/report/formats/json_format.h"
#include "core/report/sections/values.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace layerscope {
namespace {

double millisecondsOr(const std::optional<Duration>& time, double otherwise) {
    return time ? time->milliseconds : otherwise;
}

std::string outcomeText(const TunedTrial& trial) {
    const char* outcome = trial.wasSkipped                       ? "skipped"
                          : !trial.speedup                       ? "failed"
                          : trial.isAccepted()                   ? "accepted"
                          : trial.isBeyondNoise                  ? "values differ"
                          : trial.speedup.value_or(1) < 1 / 1.05 ? "slower"
                                                                 : "within the noise";
    return trial.note.empty() ? outcome : outcome + (": " + trial.note);
}

std::optional<double> shareOf(const std::optional<Agreement>& agreement) {
    return agreement && agreement->all > 0
               ? std::optional(static_cast<double>(agreement->same) / static_cast<double>(agreement->all))
               : std::nullopt;
}

Finding tuningVerdict(const Tuning& tuning) {
    const TunedTrial* best = tuning.bestTrial();
    const auto tried =
        std::ranges::count_if(tuning.trials, [](const TunedTrial& it) { return it.speedup.has_value(); });
    if (!best && !tuning.isFinished)
        return {"nothing helps", Severity::Info, "Nothing has helped so far."};
    if (!best)
        return {"nothing helps", Severity::Info, tried > 0 ? "Nothing helps." : "No change could be timed.",
                tried > 0
                    ? fmt::format("Of the {} timed, none is faster beyond the noise and within the tolerance of {}.",
                                  pluralText(tried, "change"), errorText(tuning.tolerance))
                    : "The table says why."};
    const double setup = best->setupSeconds.value_or(0);
    const double saved = millisecondsOr(best->baseline, 0) - millisecondsOr(best->latency, 0);
    std::vector<std::string> sentences{
        fmt::format("A pass takes {} in place of {}. The output is off by {}, and the tolerance is {}.",
                    timeText(millisecondsOr(best->latency, 0)), timeText(millisecondsOr(best->baseline, 0)),
                    errorText(best->error.value_or(0)), errorText(tuning.tolerance)),
        agreementText(best->agreement),
        setup >= 1 && saved > 0 ? fmt::format("It costs {} once, which {} passes win back.", timeText(1000 * setup),
                                              countText(std::ceil(1000 * setup / saved)))
                                : ""};
    std::erase(sentences, "");
    return {"faster", Severity::Info,
            fmt::format("It is {} faster with {}.", ratioText(best->speedup.value_or(1)), recipeText(best->recipe)),
            join(sentences, " ")};
}

std::optional<Finding> looserTolerance(const Tuning& tuning) {
    double toBeat = 1.1 * (tuning.bestTrial() ? tuning.bestTrial()->speedup.value_or(1) : 1);
    const TunedTrial* quickest = nullptr;
    for (const TunedTrial& trial : tuning.trials) {
        if (trial.isBeyondNoise && trial.error > tuning.tolerance && std::isfinite(trial.error.value_or(0)) &&
            trial.speedup > toBeat) {
            quickest = &trial;
            toBeat = trial.speedup.value_or(1);
        }
    }
    if (!quickest)
        return std::nullopt;
    const std::string agreement = agreementText(quickest->agreement);
    return Finding{"tolerance", Severity::Info,
                   fmt::format("With {} it would be {} faster, but off by {}.", recipeText(quickest->recipe),
                               ratioText(toBeat), errorText(quickest->error.value_or(0))),
                   agreement + (agreement.empty() ? "" : " ") + "A larger tolerance lets more of that gain through."};
}

std::optional<Finding> batchTrade(const Tuning& tuning) {
    const auto rate = [](const TunedBatch& it) { return samplesPerSecond(it.batch, it.latency); };
    if (tuning.batches.empty())
        return std::nullopt;
    const TunedBatch& first = tuning.batches.front();
    const TunedBatch most = std::ranges::max(tuning.batches, {}, rate);
    if (rate(most) < 1.15 * rate(first))
        return Finding{"batch size", Severity::Info,
                       fmt::format("Batches of up to {} handle hardly more samples a second than batches of {}.",
                                   tuning.batches.back().batch, first.batch)};
    return Finding{"batch size", Severity::Info,
                   fmt::format("Batches of {} handle {} the samples a second of batches of {}.", most.batch,
                               ratioText(rate(most) / rate(first)), first.batch),
                   fmt::format("Each then takes {} in place of {}.", timeText(most.latency.milliseconds),
                               timeText(first.latency.milliseconds))};
}

Json trialJson(const TunedTrial& trial) {
    Json changes = Json::array();
    for (const Speeding change : trial.recipe.changes)
        changes.push_back(change == Speeding::Threads ? "threads=" + std::to_string(trial.recipe.threads)
                                                      : std::string(nameOf(change)));
    return {{"changes", changes},
            {"keep", trial.recipe.keep},
            {"latency_ms", trial.latency ? Json(trial.latency->milliseconds) : Json()},
            {"baseline_ms", trial.baseline ? Json(trial.baseline->milliseconds) : Json()},
            {"speedup", orNull(trial.speedup)},
            {"output_error", cellJson(cellOf(trial.error))},
            {"agreement", orNull(shareOf(trial.agreement))},
            {"setup_seconds", orNull(trial.setupSeconds)},
            {"accepted", trial.isAccepted()},
            {"skipped", trial.wasSkipped},
            {"reason", orNull(trial.isAccepted() ? "" : outcomeText(trial))}};
}

ListTable<LayerGain> gainsTable(std::vector<LayerGain> layers) {
    ListTable table(std::move(layers));
    table.add("path", "Layer", Unit::Text, &LayerGain::path);
    table.add("before_ms", "Before", Unit::Milliseconds, &LayerGain::millisecondsBefore);
    table.add("after_ms", "After", Unit::Milliseconds, &LayerGain::millisecondsAfter);
    table.add("speedup", "Speed-up", Unit::Ratio, [](const LayerGain& it) {
        return it.millisecondsAfter > 0 ? Cell(it.millisecondsBefore / it.millisecondsAfter) : Cell();
    });
    return table;
}

} // namespace

Findings tuningFindings(const Tuning& tuning) {
    Findings found{tuningVerdict(tuning)};
    const TunedTrial* best = tuning.bestTrial();
    const bool mayDiffer = best && best->error > 1e-4;
    for (const auto& finding :
         {looserTolerance(tuning), mayDiffer ? evidenceFinding(tuning.evidence, true) : std::nullopt,
          batchTrade(tuning)}) {
        if (finding)
            found.push_back(*finding);
    }
    if (!tuning.isFinished)
        found.push_back({"unfinished", Severity::Info,
                         "The trials have not come to their end, so these are their first results.",
                         "With more time, they may find a larger gain."});
    return found;
}

Headlines tuningHeadlines(const Tuning& tuning) {
    const TunedTrial best = tuning.bestTrial() ? *tuning.bestTrial() : TunedTrial();
    return {{"speed-up", best.speedup ? Cell(*best.speedup) : Cell("none"), Unit::Ratio,
             "The median over turns with the unchanged model"},
            {"before", millisecondsOr(best.baseline, tuning.baselineMilliseconds), Unit::Milliseconds,
             "One pass of the unchanged model"},
            {"after", best.latency ? Cell(best.latency->milliseconds) : Cell(), Unit::Milliseconds,
             "With " + recipeText(best.recipe)},
            {"output error", cellOf(best.error), Unit::Error, "Against the unchanged model on the same device"},
            {"tolerance", tuning.tolerance, Unit::Error, "The largest error that is accepted"}};
}

std::vector<TunedTrial> listedTrials(const Tuning& tuning) {
    std::vector<TunedTrial> trials = tuning.trials;
    std::ranges::stable_sort(trials, {}, &TunedTrial::wasSkipped);
    return trials;
}

Table trialsTable(const Tuning& tuning) {
    const std::string best = tuning.bestTrial() ? recipeText(tuning.bestTrial()->recipe) : "";
    ListTable table(listedTrials(tuning));
    table.add("changes", "Change", Unit::Text, [](const TunedTrial& it) { return recipeText(it.recipe); });
    // The machine's speed drifts, so each speed-up is against the unchanged model in the same turns.
    table.add("baseline_ms", "Before", Unit::Milliseconds,
              [](const TunedTrial& it) { return it.baseline ? Cell(it.baseline->milliseconds) : Cell(); });
    table.add("latency_ms", "After", Unit::Milliseconds,
              [](const TunedTrial& it) { return it.latency ? Cell(it.latency->milliseconds) : Cell(); });
    table.add("speedup", "Speed-up", Unit::Ratio, [](const TunedTrial& it) { return cellOf(it.speedup); });
    table.add("output_error", "Error", Unit::Error, [](const TunedTrial& it) { return cellOf(it.error); });
    table.add("setup_seconds", "Once", Unit::Seconds, [](const TunedTrial& it) { return cellOf(it.setupSeconds); });
    table.add("accepted", [](const TunedTrial& it) { return Cell(it.isAccepted()); });
    table.add("outcome", "Outcome", Unit::Text, [best](const TunedTrial& it) {
        return it.isAccepted() && recipeText(it.recipe) == best ? "the best" : outcomeText(it);
    });
    return table;
}

Section layerGainsSection(const Tuning& tuning) {
    constexpr std::size_t several = 6;
    std::vector<LayerGain> cut;
    for (std::ptrdiff_t dots = 0; dots < 8 && cut.size() < several; ++dots) {
        cut = tuning.layers;
        std::set<std::string, std::less<>> parents;
        for (const LayerGain& layer : cut)
            parents.emplace(parentPath(layer.path));
        std::erase_if(cut, [&](const LayerGain& it) {
            const auto own = std::ranges::count(it.path, '.');
            return it.path.empty() || own > dots || (own < dots && parents.contains(it.path));
        });
    }
    std::ranges::stable_sort(cut, {}, [](const LayerGain& it) { return it.millisecondsAfter - it.millisecondsBefore; });
    return {.heading = "Layers",
            .paragraphs = {"Each layer's gain with " + recipeText(tuning.detailed) + ":"},
            .table = gainsTable(cut),
            .rowsInTerminal = 16};
}

Section tunedBatchesSection(const Tuning& tuning) {
    ListTable table(tuning.batches);
    table.add("batch", "Batch", Unit::Number, &TunedBatch::batch);
    table.add("latency_ms", "Latency", Unit::Milliseconds,
              [](const TunedBatch& it) { return it.latency.milliseconds; });
    table.add("samples_per_second", "Samples/s", Unit::Rate,
              [](const TunedBatch& it) { return samplesPerSecond(it.batch, it.latency); });
    return {.heading = "Batch sizes",
            .paragraphs = {"Latency against throughput" +
                           (tuning.detailed.changes.empty() ? "" : ", with " + recipeText(tuning.detailed)) + ":"},
            .table = table};
}

void addTuning(Json& report, const Tuning& tuning) {
    const Duration alone{tuning.baselineMilliseconds};
    const TunedTrial unchanged{
        .latency = alone, .baseline = alone, .speedup = 1, .isBeyondNoise = true, .error = 0, .valuesHold = true};
    const TunedTrial& best = tuning.bestTrial() ? *tuning.bestTrial() : unchanged;
    Json trials = Json::array();
    for (const TunedTrial& trial : listedTrials(tuning))
        trials.push_back(trialJson(trial));
    report.update({{"tolerance", tuning.tolerance},
                   {"evidence", nameOf(tuning.evidence)},
                   {"latency_ms", millisecondsOr(best.baseline, 0)},
                   {"trials", trials},
                   {"best", trialJson(best)},
                   {"code", tuning.code},
                   {"layer_gains", tableJson(gainsTable(tuning.layers))},
                   {"batches", tableJson(tunedBatchesSection(tuning).table)}});
}

} // namespace layerscope
