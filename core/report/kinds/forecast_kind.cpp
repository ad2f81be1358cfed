#include "core/report/kinds/forecast_kind.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/model/layers/input_binding.h"
#include "core/report/formats/json_format.h"
#include "core/report/sections/card_advice.h"
#include "core/report/sections/cards.h"
#include "core/report/sections/conditions.h"
#include "core/report/sections/forecast.h"
#include "core/report/sections/left_out.h"
#include "core/report/sections/script.h"

#include <fmt/format.h>

#include <algorithm>

namespace layerscope {
namespace {

Json peaksJson(const ForecastPeaks& peaks) {
    return {{"batch", peaks.batch},
            {"peak_allocated_bytes", peaks.allocatedBytes},
            {"peak_reserved_bytes", peaks.reservedBytes},
            {"fits", peaks.fits}};
}

Json changesJson(const std::vector<Alternative>& changes) {
    Json list = Json::array();
    for (const Alternative& other : changes) {
        Json& item = list.emplace_back(peaksJson(other.peaks));
        item["change"] = other.change;
        if (other.time && other.time->range)
            item.update({{"latency_ms", other.time->milliseconds},
                         {"latency_low_ms", other.time->range->low},
                         {"latency_high_ms", other.time->range->high}});
    }
    return list;
}

void addScriptForecast(Json& report, const Run& run, const ScriptForecast& script) {
    const ScriptLoop& loop = script.loop;
    const auto training = run.settings.training();
    const Json steps = !training ? orNull(loop.stepsPerEpoch) : training->steps > 0 ? Json(training->steps) : Json();
    report.update({{"command", loop.command},
                   {"task", training ? "training" : "inference"},
                   {"epochs", tableJson(forecastEpochsTable(run))},
                   {"steps_per_epoch", steps},
                   {"steps", steps},
                   {"gpus", loop.ranks},
                   {"epoch_seconds", orNull(epochSeconds(run))},
                   {"runs_out_at_step", orNull(script.runsOutAtStep)},
                   {"leak_bytes_per_step", std::llround(loop.leakBytesPerStep())},
                   {"loader_ms", loop.loaderSeconds ? Json(1000 * *loop.loaderSeconds) : Json()},
                   {"compiled", loop.compiled}});
    if (!script.lasts)
        report["fits"] = false;
    if (script.laterPass)
        report.update({{"first_pass_ms", report["latency_ms"]}, {"later_pass_ms", script.laterPass->milliseconds}});
}

} // namespace

Content allCardsContent(const Run& run, const Prices& prices) {
    Table table = cardsTable(run, prices);
    table.addConstant("epoch_samples", prices.samplesInEpoch);
    table.addConstant("batch", run.forecast->peaks.batch);
    table.addConstant("origin", textCell(nameOf(Origin::Forecast)));
    // The job's columns come last, so that the others stay where programs have found them.
    const auto job = table.columns.begin() + static_cast<std::ptrdiff_t>(table.placeOf("job_hours"));
    std::rotate(job, job + 2, table.columns.end());

    Words advice;
    for (const CardPick& pick : recommendedCards(run, prices))
        advice.push_back(fmt::format("{}: {} ({}).", pick.title, pick.card, pick.figures));
    advice.insert(advice.end(), {tieText(run), jobText(run, prices)});
    Sections sections{{.heading = "All cards", .paragraphs = {cardsCaption(run)}},
                      {.table = withEmptyColumnsHidden(table)},
                      {.paragraphs = advice}};
    return {std::move(sections), std::move(table), true};
}

std::unique_ptr<Kind> forecastKind(const Run& run) {
    return std::make_unique<ForecastKind>(run);
}

std::string ForecastKind::origin() const {
    return "forecast for " + cardText(run);
}

Headlines ForecastKind::headlines() const {
    const bool leaks = forecast.script && forecast.script->loop.leakBytesPerStep() > 0;
    Headlines all{wholeModel("params", "params"),
                  wholeModel(run.training() ? "forward FLOPs" : "FLOPs", "flops"),
                  {leaks ? "first peak (forecast)" : "peak (forecast)", forecast.peaks.allocatedBytes, Unit::Bytes,
                   "What torch.cuda.max_memory_allocated would report"},
                  {"reserved (forecast)", forecast.peaks.reservedBytes, Unit::Bytes,
                   "What torch.cuda.max_memory_reserved would report"}};
    if (const auto* task = run.settings.as<ForecastTask>();
        task && !task->standsForRun && (task->card || task->cards.empty()))
        all.push_back({leaks ? "batch without leak" : "largest batch", cellOf(forecast.largestBatch), Unit::Number,
                       "The largest that fits on this card"});
    if (const auto time = run.latency())
        all.push_back({(run.training() ? "step time" : "latency") +
                           std::string(forecast.script && forecast.script->loop.compiled ? " (forecast, not compiled)"
                                                                                         : " (forecast)"),
                       time->milliseconds, Unit::Milliseconds,
                       "A measurement would probably be " + rangeText(time->range.value_or(Interval()))});
    if (const auto seconds = epochSeconds(run)) { // in place of the FLOPs, which the Layers page has
        all.erase(all.begin() + 1);
        all.push_back({"epoch (forecast)", *seconds, Unit::Seconds,
                       "With the loader as fast as it is here, and without validation"});
    }
    return withActiveParams(std::move(all));
}

std::string ForecastKind::shortName() const {
    const auto card = run.card();
    return card                     ? (card->name.empty() ? cardText(run) + " GPU" : card->name)
           : forecast.cards.empty() ? "GPU"
                                    : "All cards";
}

std::optional<std::int64_t> ForecastKind::samplesInPass() const {
    // The first size of a script's input need not be its batch.
    return forecast.script ? forecast.peaks.batch * forecast.script->loop.accumulation : Kind::samplesInPass();
}

ColumnSet ForecastKind::usualColumns() const {
    return run.roof ? ColumnSet::Forecast : run.training() ? ColumnSet::Training : ColumnSet::Inference;
}

std::string ForecastKind::timeTitle(const Column& time) const {
    return std::string(time.title) + (run.roof ? " (forecast)" : "");
}

std::string ForecastKind::timeMeaning(const Column& /*time*/) const {
    return "A forecast of how much it adds to the time on this card. It is no measurement";
}

Content ForecastKind::overview(const ReportOptions& options, Detail /*detail*/) const {
    const bool hasAllCards = !forecast.cards.empty();
    if (hasAllCards && !run.card())
        return allCardsContent(run, options.prices);
    Content content = tables();
    content.sections.insert(
        content.sections.begin(),
        {.heading = "Forecast", .paragraphs = {verdictText(run), largestBatchText(run), speedText(run)}});
    content.sections.push_back({.paragraphs = {leftOutText(run)}});
    if (hasAllCards)
        std::ranges::move(allCardsContent(run, options.prices).sections, std::back_inserter(content.sections));
    content.opensWithVerdict = true;
    return content;
}

Content ForecastKind::memory(const ReportOptions& /*options*/, Detail /*detail*/) const {
    const Table table = forecastEpochsTable(run);
    return {{{.heading = "Memory over time",
              .table = table,
              .notes = {forecast.script
                            ? "What the first steps keep is carried on through the epochs."
                            : "A forecast has the same peak in every epoch. Only a measurement can show a leak."},
              .rowsInTerminal = 200}},
            table};
}

Content ForecastKind::tables() const {
    std::vector<NamedValue> parts;
    for (const ForecastPart& part : forecastParts(run)) {
        if (part.key == "cached_bytes")
            parts.push_back({"Peak allocated", bytesText(forecast.peaks.allocatedBytes)});
        if (part.key == "context_bytes")
            parts.push_back({"Peak reserved", bytesText(forecast.peaks.reservedBytes)});
        parts.push_back({std::string(part.title), bytesText(part.bytes), 1});
    }
    Sections sections{{.paragraphs = {"At the peak:"}, .table = namedValues("Part", "Memory", std::move(parts))}};
    for (const Table& changes : {combinationsTable(run), alternativesTable(run)}) {
        if (changes.rows > 0)
            sections.push_back({.table = changes});
    }
    return {std::move(sections), forecastTable(run)};
}

std::vector<std::pair<std::string, Cell>> ForecastKind::source() const {
    auto cells = Kind::source();
    if (const auto card = run.card())
        cells.emplace_back("card", card->name);
    return cells;
}

void ForecastKind::addDetails(Json& report, const ReportOptions& options) const {
    const auto card = run.card();
    report.update(peaksJson(forecast.peaks));
    report["fits"] = card ? Json(forecast.peaks.fits) : Json();
    report["margin_bytes"] = orNull(forecast.marginBytes);
    report["largest_batch"] = orNull(forecast.largestBatch);
    report["batch_note"] = orNull(forecast.batchNote);
    report["card"] = orNull(card ? card->name : "");
    report["capacity_bytes"] = card ? Json(card->bytes) : Json();
    for (const char* key : {"latency_low_ms", "latency_high_ms"})
        report.emplace(key, nullptr); // unless it has a time
    report["calibrated"] = card && card->isCalibrated();
    report["launch_percent"] = run.latency() ? Json(100 * forecast.waitingShare) : Json();
    if (!forecast.cards.empty()) {
        report.update({{"cards", tableJson(cardsTable(run, options.prices))},
                       {"epoch_samples", options.prices.samplesInEpoch},
                       {"recommended", {{"smallest", nullptr}, {"fastest", nullptr}, {"cheapest", nullptr}}}});
        for (const CardPick& pick : recommendedCards(run, options.prices))
            report["recommended"][std::string(pick.key)] = pick.card;
    }
    for (const ForecastPart& part : forecastParts(run))
        report["split"][std::string(part.key)] = part.bytes;
    report["alternatives"] = changesJson(forecast.alternatives);
    report["by_batch"] = Json::array();
    for (const ForecastPeaks& peaks : forecast.byBatch)
        report["by_batch"].push_back(peaksJson(peaks));
    report["combinations"] = changesJson(forecast.combinations);
    report["tokens"] = orNull(tokensOf(run.execution.value().conditions.inputs));
    report["largest_tokens"] = orNull(forecast.largestTokens);
    report["quantize"] = nameOf(run.settings.quantization);
    report["left_out"] = leftOutText(run);
    if (forecast.script)
        addScriptForecast(report, run, *forecast.script);
}

std::map<std::string_view, std::string> ForecastKind::aspects() const {
    std::map<std::string_view, std::string> own{{"device", shortName()}, {"engine", ""}};
    if (forecast.script)
        own["command"] = commandText({.command = forecast.script->loop.command});
    return own;
}

void ForecastKind::addComparisonNotes(Words& notes, const std::string& /*label*/, const Runs& /*others*/) const {
    notes.insert(notes.begin(), "The figures of " + shortName() + " are a forecast, not a measurement.");
}

} // namespace layerscope
