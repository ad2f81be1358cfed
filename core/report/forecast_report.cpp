#include "core/report/forecast_report.h"

#include "core/base/units.h"
#include "core/model/layers/input_binding.h"
#include "core/report/comparison_summary.h"
#include "core/report/csv.h"
#include "core/report/left_out.h"
#include "core/report/serving_report.h"
#include "core/report/summary.h"

#include <fmt/format.h>

#include <algorithm>

namespace layerscope {

namespace {

std::string longestText(const Run& run, const Forecast& forecast) {
    if (!forecast.largestTokens)
        return {};
    if (*forecast.largestTokens == 0)
        return " Shorter sequences would not fit either.";
    const bool isAll = forecast.largestTokens == run.model->build.value_or(BuildRecord()).longestText;
    return fmt::format(" At this batch, sequences of up to {} tokens fit{}.", groupedText(*forecast.largestTokens),
                       isAll ? ", which is all that the model takes" : "");
}

std::string servingText(const Run& run) {
    std::vector<TextLine> lines;
    for (const ServingFigure& figure : servingFigures(run)) {
        if (!figure.text.empty())
            lines.push_back({figure.title, figure.text});
    }
    return "\n" + alignedAfterNames(lines, 1);
}

} // namespace

std::vector<MemoryLevel> forecastLevels(const Run& run) {
    if (!run.forecast || !run.settings.training()) // inference and serving have no epochs
        return {};
    return {{"peak_allocated_bytes", Measures::PeakAllocated, run.forecast->peaks.allocatedBytes},
            {"peak_reserved_bytes", Measures::PeakReserved, run.forecast->peaks.reservedBytes}};
}

std::string cardText(const Run& run) {
    const auto card = run.card();
    if (run.forecast && !card && !run.forecast->cards.empty())
        return "all cards";
    return !card                ? "a GPU"
           : card->name.empty() ? bytesText(card->bytes)
                                : fmt::format("{} ({})", card->name, bytesText(card->bytes));
}

std::string verdictText(const Run& run) {
    const Forecast& forecast = *run.forecast;
    if (forecast.serving)
        return servingVerdict(run);
    const auto tokens = tokensOf(run.execution.value().conditions.inputs);
    const int gpus = run.settings.training().value_or(TrainSettings()).gpus;
    const std::string what =
        fmt::format("{} at batch {}{}{}", run.training() ? "Training" : "Inference", groupedText(forecast.peaks.batch),
                    tokens ? " of " + groupedText(*tokens) + " tokens" : "",
                    gpus > 1 ? fmt::format(" on each of {} GPUs", gpus) : "");
    if (!forecast.marginBytes)
        return fmt::format("{} would allocate {} at its peak, and reserve {}.", what,
                           bytesText(forecast.peaks.allocatedBytes), bytesText(forecast.peaks.reservedBytes));
    if (!forecast.peaks.fits)
        return fmt::format("{} does not fit in {}: it is {} short.", what, cardText(run),
                           bytesText(-*forecast.marginBytes));
    const bool tight = *forecast.marginBytes < forecast.peaks.allocatedBytes / 14; // within the forecast's error
    return fmt::format("{} {} in {}, with {} to spare.", what, tight ? "only just fits" : "fits", cardText(run),
                       bytesText(*forecast.marginBytes));
}

std::string largestBatchText(const Run& run) {
    const Forecast& forecast = *run.forecast;
    if (forecast.serving)
        return {};
    if (const auto* task = run.settings.as<ForecastTask>(); task && task->standsForRun)
        return "The largest batch has not been looked for. A full forecast finds it.";
    if (!forecast.largestBatch)
        return forecast.batchNote;
    if (*forecast.largestBatch == 0)
        return "Not even a batch of 1 fits." + longestText(run, forecast);
    return fmt::format("The largest batch that fits is {}.{}{}{}", groupedText(*forecast.largestBatch),
                       forecast.batchNote.empty() ? "" : " ", forecast.batchNote, longestText(run, forecast));
}

std::string speedText(const Run& run) {
    if (run.forecast->serving)
        return servingSpeedText(run);
    if (!run.latency())
        return {};
    return fmt::format("{} would take about {}{}: {} samples a second.", run.training() ? "A step" : "A pass",
                       durationText(run.latency()),
                       run.card().value_or(Card()).isCalibrated() ? "" : ", by the datasheet alone",
                       rateText(throughputOf(run).value_or(0)));
}

std::vector<ForecastPart> forecastParts(const Run& run) {
    const ForecastPeaks& peaks = run.forecast->peaks;
    if (const auto& serving = run.forecast->serving)
        return {{"weight_bytes", "Weights", serving->weightBytes},
                {"working_bytes", "Set aside for a step", serving->workingBytes},
                {"kv_bytes", "Key-value cache", std::max(serving->cacheBytes, peaks.batch * serving->bytesPerSequence)},
                {"context_bytes", "CUDA context", run.settings.as<ForecastTask>()->contextBytes}};
    const StepMoment* peak = peakOf(run.step);
    std::vector<ForecastPart> parts;
    for (const auto& part : memoryParts())
        parts.push_back({part.key, part.title, peak ? peak->*part.bytes : 0});
    parts.push_back({"cached_bytes", "Cached, for reuse", peaks.reservedBytes - peaks.allocatedBytes});
    parts.push_back({"context_bytes", "CUDA context", run.settings.as<ForecastTask>()->contextBytes});
    return parts;
}

std::vector<ForecastPart> partsOnCard(const Run& run) {
    auto parts = forecastParts(run);
    const auto card = run.card();
    const auto cache = std::ranges::find(parts, "cached_bytes", &ForecastPart::key);
    if (card && run.forecast->marginBytes && cache != parts.end()) {
        cache->title = "Lost between blocks";
        cache->bytes = std::max<std::int64_t>(0, card->bytes - *run.forecast->marginBytes -
                                                     run.forecast->peaks.allocatedBytes - parts.back().bytes);
    }
    return parts;
}

std::vector<TextLine> alternativeLines(const Run& run) {
    std::vector<TextLine> lines{{"With", "Allocated", "Change", "Fits"}};
    for (const Alternative& other : run.forecast->alternatives) {
        const ForecastPeaks& peaks = other.peaks;
        lines.push_back(
            {other.change, bytesText(peaks.allocatedBytes),
             changeText(static_cast<double>(peaks.allocatedBytes - run.forecast->peaks.allocatedBytes), Unit::Bytes),
             peaks.fits ? "yes" : "no"});
    }
    return lines;
}

std::vector<TextLine> combinationLines(const Run& run) {
    std::vector<TextLine> lines{{"It would fit with", "Allocated", "A step (forecast)"}};
    for (const Alternative& other : run.forecast->combinations)
        lines.push_back({other.change, bytesText(other.peaks.allocatedBytes),
                         other.time ? durationText(other.time) : std::string(unknownText)});
    return lines;
}

std::string forecastText(const Run& run) {
    const Forecast& forecast = *run.forecast;
    std::string text = printable(run.name() + ": " + conditionsText(run)) + "\n\n" + printable(verdictText(run)) + "\n";
    for (const std::string& line : {largestBatchText(run), speedText(run)})
        text += line.empty() ? "" : printable(line) + "\n";
    const std::string leftOut = "\n" + leftOutText(run) + "\n";
    if (forecast.serving)
        return text + servingText(run) + leftOut;
    std::vector<TextLine> lines;
    for (const auto& part : forecastParts(run)) {
        if (part.key == "cached_bytes")
            lines.push_back({"Peak allocated", bytesText(forecast.peaks.allocatedBytes)});
        if (part.key == "context_bytes")
            lines.push_back({"Peak reserved", bytesText(forecast.peaks.reservedBytes)});
        lines.push_back({"  " + std::string(part.title), bytesText(part.bytes)});
    }
    text += "\nAt the peak:\n" + alignedAfterNames(lines, 1);
    for (const auto& table : {combinationLines(run), alternativeLines(run)})
        text += table.size() > 1 ? "\n" + alignedAfterNames(table, 1) : "";
    return text + leftOut;
}

std::string forecastCsv(const Run& run) {
    if (run.forecast->serving)
        return servingCsv(run);
    const auto card = run.card();
    std::vector<Cell> cells{"change", "batch", "peak_allocated_bytes", "peak_reserved_bytes",
                            "fits",   "card",  "capacity_bytes",       "origin"};
    const auto parts = forecastParts(run);
    for (const auto& part : parts)
        cells.emplace_back(std::string(part.key));
    cells.insert(cells.end(), {"latency_ms", "latency_low_ms", "latency_high_ms", "calibrated"});
    std::string csv = csvLine(cells);
    const auto add = [&](const std::string& change, const ForecastPeaks& peaks, const std::optional<Duration>& time) {
        cells = {change,
                 peaks.batch,
                 peaks.allocatedBytes,
                 peaks.reservedBytes,
                 card ? Cell(peaks.fits ? "true" : "false") : Cell(),
                 card ? Cell(card->name) : Cell(),
                 card ? Cell(card->bytes) : Cell(),
                 std::string(nameOf(Origin::Forecast))};
        for (const auto& part : parts)
            cells.push_back(change.empty() ? Cell(part.bytes) : Cell());
        if (time && time->range && card)
            cells.insert(cells.end(), {time->milliseconds, time->range->low, time->range->high,
                                       card->isCalibrated() ? "true" : "false"});
        else
            cells.resize(cells.size() + 4);
        csv += csvLine(cells);
    };
    add("", run.forecast->peaks, run.latency());
    for (const auto& peaks : run.forecast->byBatch) {
        if (peaks.batch != run.forecast->peaks.batch)
            add("Batch size", peaks, std::nullopt);
    }
    for (const auto* list : {&run.forecast->alternatives, &run.forecast->combinations}) {
        for (const Alternative& other : *list)
            add(other.change, other.peaks, other.time);
    }
    return csv;
}

} // namespace layerscope
