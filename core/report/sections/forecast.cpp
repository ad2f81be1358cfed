#include "core/report/sections/forecast.h"

#include "core/analysis/compare/speedup.h"
#include "core/analysis/forecast/script_forecast.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/model/layers/input_binding.h"
#include "core/report/sections/serving.h"
#include "core/report/tables/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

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

/// What a script's leak has added to its peak by the end of that step.
std::int64_t leakedBy(const Run& run, double step) {
    const ScriptForecast* script = run.scriptForecast();
    const double further = script ? std::max(0.0, step - static_cast<double>(script->loop.stepsRun)) : 0;
    return script ? std::llround(std::min(1e18, script->loop.leakBytesPerStep() * further)) : 0;
}

std::shared_ptr<const MemorySeries> risingSeries(const Run& run, const MemoryLevel& level) {
    constexpr double mostPoints = 200;
    constexpr double stepsIfUnknown = 1000;
    const ScriptForecast* script = run.scriptForecast();
    if (!script || script->loop.leakBytesPerStep() <= 0)
        return nullptr;
    const auto training = run.settings.training();
    const auto all = stepsOfJob(script->loop, training);
    double steps = all ? static_cast<double>(*all) : script->runsOutAtStep ? HUGE_VAL : stepsIfUnknown;
    if (script->runsOutAtStep)
        steps = std::min(steps, 1.15 * static_cast<double>(*script->runsOutAtStep) + 4);
    const bool isByEpoch = training && training->steps > 0 && steps > 2.0 * training->steps;
    const double stepsInX = isByEpoch ? training->steps : 1;
    const double last = std::ceil(steps / stepsInX);
    MemorySeries series{std::string(level.name), level.measures, Reset::EachEpoch,
                        isByEpoch ? XUnit::Epoch : XUnit::Step};
    const auto count = static_cast<int>(std::min(last, mostPoints));
    for (int point = 0; point < count; ++point) {
        const double x = std::round(1 + (last - 1) * point / std::max(1, count - 1));
        series.points.push_back({x, level.bytes + leakedBy(run, x * stepsInX)});
    }
    return std::make_shared<const MemorySeries>(std::move(series));
}

std::string scriptSpeedText(const Run& run, const ScriptForecast& script) {
    std::string text;
    if (script.laterPass)
        text += fmt::format(" That is the first pass of generate(). Each later one would take about {}.",
                            durationText(script.laterPass));
    if (const auto seconds = epochSeconds(run))
        text += fmt::format(" An epoch of {} would take about {}{}.",
                            pluralText(run.settings.training().value_or(TrainSettings()).steps, "step"),
                            quantityText(*seconds, Unit::Seconds),
                            script.loop.loaderSeconds ? ", with the loader as fast as it is here" : "");
    return text + compilingText(run);
}

} // namespace

std::vector<MemoryLevel> forecastLevels(const Run& run) {
    const auto training = run.settings.training();
    if (!run.forecast || (!training && !run.scriptForecast())) // a model's inference and serving have no epochs
        return {};
    const int epochs = training ? training->epochs : 1;
    std::vector<MemoryLevel> levels{
        {"peak_allocated_bytes", Measures::PeakAllocated, run.forecast->peaks.allocatedBytes, epochs},
        {"peak_reserved_bytes", Measures::PeakReserved, run.forecast->peaks.reservedBytes, epochs}};
    for (MemoryLevel& level : levels)
        level.rising = risingSeries(run, level);
    return levels;
}

std::optional<double> epochSeconds(const Run& run) {
    const ScriptForecast* script = run.scriptForecast();
    const auto training = run.settings.training();
    if (!script || !script->stepMilliseconds || !training || training->steps == 0)
        return std::nullopt;
    return *script->stepMilliseconds * training->steps / 1000;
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
    if (const auto& script = forecast.script; script && !script->lasts)
        return fmt::format("{} fits in {} at first, but its leak fills the card at step {}.", what, cardText(run),
                           groupedText(script->runsOutAtStep.value_or(0)));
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
    return fmt::format("The largest batch that fits{} is {}.{}{}{}",
                       forecast.script && !forecast.script->lasts ? " without the leak" : "",
                       groupedText(*forecast.largestBatch), forecast.batchNote.empty() ? "" : " ", forecast.batchNote,
                       longestText(run, forecast));
}

std::string compilingText(const Run& run) {
    const auto& script = run.forecast.value().script;
    // The first and the last decile of timm's 6,322 pairs of inference times.
    return script && script->loop.compiled ? " The script uses torch.compile, and is forecast as eager. Compiling "
                                             "makes most models 1.2 to 2.2 times as fast."
                                           : "";
}

std::string speedText(const Run& run) {
    if (run.forecast->serving)
        return servingSpeedText(run);
    if (!run.latency())
        return {};
    return fmt::format("{} would take about {}{}: {} samples a second.{}", run.training() ? "A step" : "A pass",
                       durationText(run.latency()),
                       run.card().value_or(Card()).isCalibrated() ? "" : ", by the datasheet alone",
                       rateText(forecastRate(run, *run.latency())),
                       run.scriptForecast() ? scriptSpeedText(run, *run.scriptForecast()) : "");
}

std::vector<ForecastPart> forecastParts(const Run& run) {
    const ForecastPeaks& peaks = run.forecast->peaks;
    if (const auto& serving = run.forecast->serving)
        return {{"weight_bytes", serving->rotaryBytes > 0 ? "Weights with rotary tables" : "Weights",
                 serving->weightBytes + serving->rotaryBytes},
                {"working_bytes", "Set aside for a step", serving->workingBytes},
                {"kv_bytes", "Key-value cache", std::max(serving->cacheBytes, peaks.batch * serving->bytesPerSequence)},
                {"context_bytes", "CUDA context", run.settings.as<ForecastTask>()->contextBytes}};
    const StepMoment* peak = peakOf(run.step);
    std::vector<ForecastPart> parts;
    for (const auto& part : memoryParts())
        parts.push_back({part.key, part.title, peak ? peak->*part.bytes : 0});
    if (run.scriptForecast()) { // its peak may come after the step that has been taken apart
        std::int64_t later = peaks.allocatedBytes;
        for (const ForecastPart& part : parts)
            later -= part.bytes;
        if (later > peaks.allocatedBytes / 50)
            parts.push_back({"later_bytes",
                             run.scriptForecast()->loop.passes > 1 ? "Added by later tokens" : "Added by later steps",
                             later});
    }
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
    const std::vector<MemoryLevel> levels = forecastLevels(run);
    Table table{static_cast<std::size_t>(levels.empty() ? 0 : levels[0].epochs)};
    table.columns.push_back(
        {"epoch", "Epoch", Unit::Number, [](std::size_t row) { return static_cast<std::int64_t>(row) + 1; }});
    const ScriptForecast* script = run.scriptForecast();
    const double steps = training ? training->steps
                         : script ? static_cast<double>(stepsOfJob(script->loop, {}).value_or(0))
                                  : 0;
    for (const MemoryLevel& level : levels) {
        table.columns.push_back({std::string(level.name),
                                 level.measures == Measures::PeakAllocated ? "Peak allocated" : "Peak reserved",
                                 Unit::Bytes, [&run, steps, bytes = level.bytes](std::size_t row) {
                                     return bytes + leakedBy(run, steps * static_cast<double>(row + 1));
                                 }});
    }
    if (const auto seconds = epochSeconds(run))
        table.columns.push_back({"seconds", "Duration", Unit::Seconds, [=](std::size_t /*row*/) { return *seconds; }});
    if (script && script->runsOutAtStep && steps > 0)
        table.columns.push_back({"fits", "Fits", Unit::Number,
                                 [steps, full = static_cast<double>(*script->runsOutAtStep)](std::size_t row) {
                                     return steps * static_cast<double>(row + 1) < full;
                                 }});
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
