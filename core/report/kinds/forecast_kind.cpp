#include "core/report/kinds/forecast_kind.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/model/layers/input_binding.h"
#include "core/report/formats/json_format.h"
#include "core/report/sections/cards.h"
#include "core/report/sections/conditions.h"
#include "core/report/sections/forecast.h"
#include "core/report/sections/left_out.h"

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

Content allCardsContent(const Run& run, const Prices& prices) {
    Table table = cardsTable(run, prices);
    table.addConstant("epoch_samples", prices.samplesInEpoch);
    table.addConstant("batch", run.forecast->peaks.batch);
    table.addConstant("origin", textCell(nameOf(Origin::Forecast)));
    Sections sections{{.heading = "All cards", .paragraphs = {cardsCaption(run)}}, {.table = table}};
    if (prices.hourly.empty())
        sections[1].table.columns.resize(table.placeOf("price_per_hour"));
    else
        sections.push_back({.paragraphs = {"An epoch has " + groupedText(prices.samplesInEpoch) + " samples."}});
    return {std::move(sections), std::move(table), true};
}

} // namespace

std::unique_ptr<Kind> forecastKind(const Run& run) {
    return std::make_unique<ForecastKind>(run);
}

std::string ForecastKind::origin() const {
    return "forecast for " + cardText(run);
}

Headlines ForecastKind::headlines() const {
    Headlines all{wholeModel("params", "params"),
                  wholeModel(run.training() ? "forward FLOPs" : "FLOPs", "flops"),
                  {"peak allocated (forecast)", forecast.peaks.allocatedBytes, Unit::Bytes,
                   "What torch.cuda.max_memory_allocated would report"},
                  {"peak reserved (forecast)", forecast.peaks.reservedBytes, Unit::Bytes,
                   "What torch.cuda.max_memory_reserved would report"}};
    if (const auto* task = run.settings.as<ForecastTask>(); task && !task->standsForRun && task->cards.empty())
        all.push_back(
            {"largest batch", cellOf(forecast.largestBatch), Unit::Number, "The largest that fits on this card"});
    if (const auto time = run.latency())
        all.push_back({"forecast: " + rangeText(time->range.value_or(Interval())), time->milliseconds,
                       Unit::Milliseconds,
                       run.training() ? "The time of a step, and where a measurement would probably lie"
                                      : "The latency, and where a measurement would probably lie"});
    return withActiveParams(std::move(all));
}

std::vector<Words> ForecastKind::listLines(const std::string& /*when*/) const {
    const auto card = run.card();
    const auto time = run.latency();
    const auto tokens = tokensOf(run.execution.value().conditions.inputs);
    const Quantization quantization = weightQuantization(run);
    const int gpus = run.settings.training().value_or(TrainSettings()).gpus;
    return {{"forecast", card && !card->name.empty() ? card->name : cardText(run)},
            {run.training() ? shortTrainingText(run.training()->settings) : precisionText(run)},
            {"batch " + std::to_string(forecast.peaks.batch), tokens ? std::to_string(*tokens) + " tokens" : "",
             quantization == Quantization::None ? "" : std::string(nameOf(quantization)),
             gpus > 1 ? pluralText(gpus, "GPU") : ""},
            {peakText(), time ? "about " + timeText(time->milliseconds) : ""}};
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
    if (!forecast.cards.empty())
        return allCardsContent(run, options.prices);
    Content content = tables();
    content.sections.insert(
        content.sections.begin(),
        {.heading = "Forecast", .paragraphs = {verdictText(run), largestBatchText(run), speedText(run)}});
    content.sections.push_back({.paragraphs = {leftOutText(run)}});
    content.opensWithVerdict = true;
    return content;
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
    if (!forecast.cards.empty())
        report.update(
            {{"cards", tableJson(cardsTable(run, options.prices))}, {"epoch_samples", options.prices.samplesInEpoch}});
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
}

std::map<std::string_view, std::string> ForecastKind::aspects() const {
    return {{"device", cardText(run)}, {"engine", ""}};
}

void ForecastKind::addComparisonNotes(Words& notes, const std::string& label, const Runs& /*others*/) const {
    notes.insert(notes.begin(), label + " is a forecast, not a measurement" +
                                    (forecast.waitingShare > 0.5 ? ". At this batch size, launching bounds it." : "."));
}

} // namespace layerscope
