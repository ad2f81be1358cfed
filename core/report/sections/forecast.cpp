#include "core/report/sections/forecast.h"

#include "core/analysis/compare/speedup.h"
#include "core/model/layers/input_binding.h"
#include "core/report/sections/serving.h"
#include "core/report/tables/table.h"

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

ListTable<Alternative> changesTable(std::vector<Alternative> changes, std::string_view title) {
    ListTable table(std::move(changes));
    table.add("change", title, Unit::Text, &Alternative::change);
    table.add("batch", [](auto& it) { return it.peaks.batch; });
    table.add("peak_allocated_bytes", "Allocated", Unit::Bytes, [](auto& it) { return it.peaks.allocatedBytes; });
    return table;
}

} // namespace

std::vector<MemoryLevel> forecastLevels(const Run& run) {
    const auto training = run.settings.training();
    if (!run.forecast || !training) // inference and serving have no epochs
        return {};
    return {{"peak_allocated_bytes", Measures::PeakAllocated, run.forecast->peaks.allocatedBytes, training->epochs},
            {"peak_reserved_bytes", Measures::PeakReserved, run.forecast->peaks.reservedBytes, training->epochs}};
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
                       rateText(forecastRate(run, *run.latency())));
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

double forecastRate(const Run& run, const Duration& time) {
    return samplesPerSecond(run.forecast->peaks.batch * run.settings.training().value_or(TrainSettings()).accumulation,
                            time);
}

std::optional<RunSettings> withChange(RunSettings settings, const Alternative& change) {
    if (!change.plan)
        return std::nullopt;
    std::get<ForecastTask>(settings.task).training = change.plan->training;
    settings.microbatch = change.plan->microbatch;
    settings.quantization = change.plan->quantization;
    return settings;
}

Table forecastEpochsTable(const Run& run) {
    const auto training = run.settings.training();
    Table table{static_cast<std::size_t>(training ? training->epochs : 0)};
    table.columns.push_back(
        {"epoch", "Epoch", Unit::Number, [](std::size_t row) { return static_cast<std::int64_t>(row) + 1; }});
    for (const MemoryLevel& level : forecastLevels(run)) {
        table.addConstant(std::string(level.name), level.bytes);
        table.columns.back().title = level.measures == Measures::PeakAllocated ? "Peak allocated" : "Peak reserved";
        table.columns.back().unit = Unit::Bytes;
    }
    table.addConstant("origin", textCell(nameOf(Origin::Forecast)));
    table.addConstant("device", run.card().value_or(Card()).name);
    return table;
}

Table alternativesTable(const Run& run) {
    auto table = changesTable(run.forecast->alternatives, "With");
    table.add("", "Change", Unit::Bytes, [before = run.forecast->peaks.allocatedBytes](auto& it) {
        return changeText(static_cast<double>(it.peaks.allocatedBytes - before), Unit::Bytes);
    });
    table.add("fits", "Fits", Unit::Number, [](auto& it) { return it.peaks.fits; });
    return table;
}

Table combinationsTable(const Run& run) {
    auto table = changesTable(run.forecast->combinations, "It would fit with");
    table.add("", "Step time (forecast)", Unit::Milliseconds, [](auto& it) { return durationText(it.time); });
    return table;
}

Table forecastTable(const Run& run) {
    const Forecast& forecast = *run.forecast;
    std::vector<Alternative> rows{{"", forecast.peaks, run.latency()}};
    for (const ForecastPeaks& peaks : forecast.byBatch) {
        if (peaks.batch != forecast.peaks.batch)
            rows.push_back({"Batch size", peaks});
    }
    rows.insert(rows.end(), forecast.alternatives.begin(), forecast.alternatives.end());
    rows.insert(rows.end(), forecast.combinations.begin(), forecast.combinations.end());

    const auto card = run.card();
    const bool hasCard = card.has_value();
    auto table = changesTable(std::move(rows), "");
    table.add("peak_reserved_bytes", [](auto& it) { return it.peaks.reservedBytes; });
    table.add("fits", [hasCard](auto& it) { return hasCard ? Cell(it.peaks.fits) : Cell(); });
    table.addConstant("card", card ? Cell(card->name) : Cell());
    table.addConstant("capacity_bytes", card ? Cell(card->bytes) : Cell());
    table.addConstant("origin", textCell(nameOf(Origin::Forecast)));
    for (const ForecastPart& part : forecastParts(run))
        table.add(part.key, [part](auto& it) { return it.change.empty() ? Cell(part.bytes) : Cell(); });

    const auto addTime = [&](std::string_view key, auto figure) {
        table.add(key,
                  [=](auto& it) { return hasCard && it.time && it.time->range ? Cell(figure(*it.time)) : Cell(); });
    };
    addTime("latency_ms", [](auto& time) { return time.milliseconds; });
    addTime("latency_low_ms", [](auto& time) { return time.range->low; });
    addTime("latency_high_ms", [](auto& time) { return time.range->high; });
    addTime("calibrated", [isCalibrated = card && card->isCalibrated()](auto&) { return isCalibrated; });
    return table;
}

} // namespace layerscope
