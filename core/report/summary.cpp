#include "core/report/summary.h"

#include "core/analysis/compare/speedup.h"
#include "core/analysis/memory/growth.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/model/layers/input_binding.h"
#include "core/model/layers/weight_storage.h"
#include "core/report/forecast_report.h"
#include "core/report/script_report.h"
#include "core/report/serving_report.h"
#include "core/report/snapshot_report.h"
#include "core/report/trace_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace layerscope {
namespace {

Headline latencyHeadline(const Run& run) {
    Headline headline{
        run.training() ? "a step" : "latency", {}, Unit::Milliseconds, "Median time of a pass with no recording"};
    if (run.execution && run.execution->latency) {
        const Duration& latency = *run.execution->latency;
        headline.value = latency.milliseconds;
        if (latency.spread) {
            headline.meaning += fmt::format(", over {} passes; interquartile range {}", run.execution->repeat,
                                            timeText(*latency.spread));
        }
        if (const std::string moves = movesText(run); !moves.empty())
            headline.meaning += ".\n" + moves;
        if (const auto share = run.layers.at(topRow).peakPercent; share && !run.training() && !run.range)
            headline.label += ", " + percentText(*share) + " of peak";
    }
    return headline;
}

std::vector<Headline> forecastHeadlines(const Run& run, const Forecast& forecast) {
    std::vector<Headline> all{{"peak allocated (forecast)", forecast.peaks.allocatedBytes, Unit::Bytes,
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
    return all;
}

Headline growthHeadline(const MemoryHistory& history) {
    Headline headline{"growth", {}, Unit::Text, trendText(history)};
    if (history.growth) {
        const auto [bytes, period] = growthRate(history);
        headline.value = "+" + bytesText(bytes);
        headline.label += " " + (period.starts_with("an ") ? "per " + period.substr(3) : period);
    } else if (history.trend == Trend::Level) {
        headline.value = "none";
    } else {
        headline.label += history.trend == Trend::TooShort ? " (too few points)" : " (a peak only rises)";
    }
    return headline;
}

std::vector<Headline> logHeadlines(const MemoryHistory& history) {
    const MemorySeries none;
    const MemorySeries& first = history.series.empty() ? none : history.series[0];
    const bool byEpoch = !history.epochs.empty() || first.points.empty();
    const Cell extent = byEpoch ? Cell(static_cast<std::int64_t>(history.epochs.size())) : Cell(first.points.back().x);
    return {
        {"highest", cellOf(history.highestBytes()), Unit::Bytes, "Of " + first.name + ": " + seriesText(first)},
        {"latest", first.points.empty() ? Cell() : Cell(first.points.back().bytes), Unit::Bytes, "Of " + first.name},
        {"capacity", cellOf(history.capacityBytes()), Unit::Bytes, "The device's memory, where the log gives it"},
        {byEpoch                        ? (history.epochs.size() == 1 ? "epoch" : "epochs")
         : first.xUnit == XUnit::Second ? "logged"
                                        : std::string(nameOf(first.xUnit)) + (numberIn(extent) == 1 ? "" : "s"),
         extent, !byEpoch && first.xUnit == XUnit::Second ? Unit::Seconds : Unit::Count, "How far the log goes"},
        growthHeadline(history)};
}

} // namespace

std::vector<Headline> headlines(const Run& run) {
    if (run.trace)
        return traceHeadlines(run, *run.trace);
    if (run.snapshot)
        return snapshotHeadlines(*run.snapshot);
    if (run.script)
        return scriptHeadlines(run, *run.script);
    if (run.layers.empty())
        return logHeadlines(run.history.value_or(MemoryHistory()));
    const auto figure = [&](std::string label, std::string_view key) {
        const Column& source = column(key);
        return Headline{std::move(label), source.cell(run.layers.at(0)), source.unit, std::string(source.meaning)};
    };
    const auto withActive = [&](std::vector<Headline> all) {
        if (run.activeParams)
            all.insert(all.begin() + 1,
                       {"active", *run.activeParams, Unit::Count, "The parameters that work on one token"});
        return all;
    };
    if (run.forecast && run.forecast->serving) {
        std::vector all{figure("params", "params")};
        for (const ServingFigure& each : servingFigures(run)) {
            if (isOneOf(each.key, "weight_bytes kv_bytes_per_token kv_tokens sequences") && !each.text.empty())
                all.push_back({lowercase(each.title.substr(0, 1)) + each.title.substr(1), each.value,
                               contains(each.key, "bytes") ? Unit::Bytes : Unit::Count, "A forecast"});
        }
        return withActive(all);
    }
    if (const auto& forecast = run.forecast) {
        auto all = forecastHeadlines(run, *forecast);
        all.insert(all.begin(),
                   {figure("params", "params"), figure(run.training() ? "forward FLOPs" : "FLOPs", "flops")});
        return withActive(all);
    }
    if (run.training() && run.history) {
        return {{"trainable params", run.training()->trainableParams, Unit::Count,
                 "Elements of the parameters that get a gradient"},
                {"peak " + memoryName(run), cellOf(run.history->highestBytes()), Unit::Bytes,
                 "The highest peak of any epoch"},
                figure("saved for backward", "saved_bytes"),
                figure("backward FLOPs", "backward_flops"),
                latencyHeadline(run),
                growthHeadline(*run.history)};
    }
    return withActive({figure("params", "params"), figure("MACs", "macs"), figure("FLOPs", "flops"),
                       figure("weights", "weight_bytes"), figure("peak " + memoryName(run), "peak_bytes"),
                       latencyHeadline(run)});
}

std::string onHostText(const Device& device) {
    return device.host.empty() ? "" : " of " + device.host;
}

std::string deviceText(const Device& device) {
    const std::string kind = (device.host.empty() ? "" : device.host + " \u00b7 ") + std::string(titleOf(device.kind));
    if (!device.available())
        return fmt::format("{}: unavailable ({})", kind, device.unavailableBecause);
    const std::string index = device.kind == DeviceKind::Gpu ? " " + device.id.substr(device.id.find(':') + 1) : "";
    const std::string free = device.freeBytes ? ", " + bytesText(*device.freeBytes) + " free" : "";
    return fmt::format("{}{}: {}{}{}", kind, index, device.name,
                       device.memoryBytes > 0 ? ", " + bytesText(device.memoryBytes) : "", free);
}

std::string conditionsText(const Run& run) {
    std::vector<std::string> parts{std::string(formatName(run)) + (run.model && run.model->traced ? " (traced)" : "")};
    if (run.model && !run.model->part.empty())
        parts[0] += " under '" + run.model->part + "'";
    if (run.trace) {
        parts.push_back(join(traceConditions(run, *run.trace), " \u00b7 "));
    } else if (run.script) {
        parts.push_back(join(scriptConditions(run, *run.script), " \u00b7 "));
    } else if (run.snapshot) {
        const auto& contents = run.snapshot->contents;
        parts.push_back(contents ? fmt::format("recorded on GPU {}", contents->devices.at(0).device) : "peaks only");
    } else if (run.origin == Origin::Log && run.history) {
        parts.push_back(run.history->source);
        parts.push_back(run.history->device.empty() ? "as logged" : "as logged on " + run.history->device);
    } else if (run.execution && run.origin) {
        const Conditions& conditions = run.execution->conditions;
        if (run.training())
            parts.clear(); // the line is long enough without the kind of file
        parts.push_back(run.origin == Origin::Measured ? "measured on " + placeText(conditions) : originText(run));
        if (conditions.engine == Engine::Python)
            parts.emplace_back("Python engine");
        parts.push_back(precisionText(run));
        parts.push_back(quantizationText(run));
        if (const auto serving = run.settings.serving())
            parts.push_back(
                fmt::format("serving in {:.0f}% of the memory{}", 100 * serving->memoryFraction,
                            serving->cacheType ? ", " + std::string(dtypeName(*serving->cacheType)) + " cache" : ""));
        if (run.settings.eagerAttention)
            parts.emplace_back("eager attention");
        if (!conditions.inputs.empty()) {
            parts.push_back((conditions.inputSource == InputSource::Guess ? "guessed input " : "input ") +
                            shortInputsText(conditions.inputs));
        }
        if (conditions.microbatch)
            parts.push_back(fmt::format("microbatch {}", *conditions.microbatch));
        if (const TrainingSetup* training = run.training())
            parts.insert(parts.end(),
                         {trainingText(*training), training->loss + (run.forecast ? "" : " on " + training->data)});
    } else {
        parts.insert(parts.end(), {quantizationText(run), "read from the file's index, not run"});
    }
    std::erase(parts, "");
    return join(parts, " \u00b7 ");
}

std::string memoryName(const Run& run) {
    const bool isOfProcess = run.script && run.execution && run.execution->conditions.device.kind == DeviceKind::Cpu;
    return isOfProcess ? "process memory" : tensorMemoryName(run);
}

std::string tensorMemoryName(const Run& run) {
    if (run.forecast)
        return "GPU memory (forecast)";
    if (run.snapshot || run.hasKernelTimes())
        return "GPU memory";
    if (!run.execution || run.origin == Origin::Dry)
        return "memory";
    const DeviceKind kind = run.execution->conditions.device.kind;

    return kind == DeviceKind::Cpu ? "CPU memory" : kind == DeviceKind::Gpu ? "GPU memory" : "device memory";
}

std::string seriesText(const MemorySeries& series) {
    const std::string measures(series.measures == Measures::Unknown ? "the log does not say of what"
                                                                    : nameOf(series.measures));
    if (series.reset == Reset::NotAPeak || (series.reset == Reset::Unknown && !isPeak(series.measures)))
        return measures;
    return measures + (series.reset == Reset::Never     ? ", never reset"
                       : series.reset == Reset::Unknown ? ", not known to be reset"
                                                        : ", reset " + std::string(nameOf(series.reset)));
}

std::string momentText(const Run& run, const StepMoment& moment) {
    const std::string layer = !moment.layer            ? "the loss"
                              : moment.layer == topRow ? "the top module"
                                                       : run.layers.at(moment.layer).path;
    return (moment.phase == Phase::Optimizer ? "the optimizer"
                                             : fmt::format("the {} pass of {}", nameOf(moment.phase), layer)) +
           " (" + shortOperatorName(moment.operatorName) + ")";
}

std::string progressText(const Progress& progress) {
    if (progress.steps == 0)
        return progress.stage + "\u2026";
    return fmt::format("{} {} of {}{}", progress.stage, progress.step, progress.steps,
                       progress.remainingSeconds ? ", about " + longTimeText(*progress.remainingSeconds) + " left"
                                                 : "");
}

std::string_view formatName(const Run& run) {
    if (run.trace || run.snapshot)
        return run.trace ? "profiler trace" : "CUDA memory snapshot";
    if (run.script)
        return titleOf(FileKind::Live);
    return run.model ? titleOf(run.model->kind) : "training log";
}

std::string originText(const Run& run) {
    if (!run.origin)
        return "not run";
    const std::string origin(nameOf(*run.origin));
    if (run.forecast)
        return "forecast for " + cardText(run);
    if (run.origin == Origin::Dry)
        return "dry run, on shapes alone";
    if (run.trace)
        return "traced on " + run.trace->device.name;
    if (!run.execution)
        return origin;
    const Device& device = run.execution->conditions.device;
    return origin + " on " + (device.kind == DeviceKind::Cpu ? "CPU" : device.name) + onHostText(device);
}

std::string dtypeText(const Run& run) {
    const Quantization own = run.model ? torchQuantization(*run.model) : Quantization::None;
    return std::string(own != Quantization::None ? nameOf(own)
                                                 : dtypeName(run.execution.value_or(Execution()).conditions.precision));
}

std::string precisionText(const Run& run) {
    if (run.settings.autocast != MixedPrecision::Off)
        return fmt::format("{} autocast", nameOf(run.settings.autocast));
    return dtypeText(run) + (run.settings.tf32 ? " with TF32" : "");
}

Quantization weightQuantization(const Run& run) {
    if (run.execution && run.execution->conditions.quantization != Quantization::None)
        return run.execution->conditions.quantization;
    if (!run.model)
        return Quantization::None;
    return run.model->quantization != Quantization::None ? run.model->quantization : torchQuantization(*run.model);
}

std::string quantizationText(const Run& run) {
    const Quantization kind = weightQuantization(run);
    if (kind == Quantization::None || (run.execution && nameOf(kind) == dtypeText(run)))
        return {};
    return fmt::format("{}{} weights", bitsOf(kind) == 4 ? "4-bit " : "", nameOf(kind));
}

std::string rangeText(const Interval& milliseconds) {
    const std::string low = timeText(milliseconds.low);
    const std::string high = timeText(milliseconds.high);
    const auto space = low.rfind(' ');
    return (space != std::string::npos && high.ends_with(low.substr(space)) ? low.substr(0, space) : low) + " to " +
           high;
}

std::string threadsText(int threads) {
    return pluralText(threads, "thread");
}

std::string placeText(const Conditions& conditions) {
    const Device& device = conditions.device;
    if (device.kind == DeviceKind::Cpu)
        return fmt::format("CPU{} ({}, {})", onHostText(device), device.name, threadsText(conditions.threads));
    return fmt::format("{}{} ({})", device.id, onHostText(device),
                       device.kind == DeviceKind::Gpu ? device.name : "plug-in device");
}

std::int64_t samplesInPass(const Run& run) {
    if (!run.script)
        return run.execution ? batchSizeOf(run.execution->conditions.inputs) : 0;
    const Script& script = *run.script;
    std::vector<std::int64_t> samples{0};
    for (const Period& steps : script.steps)
        samples.push_back(steps.samples / std::max<std::int64_t>(steps.steps, 1));
    std::sort(samples.begin(), samples.end());
    const auto isRank = [](const ScriptRank& each) { return each.rank.has_value(); };
    const bool isJob = script.shown() && isRank(*script.shown());
    return samples[samples.size() / 2] * (isJob ? std::count_if(script.ranks.begin(), script.ranks.end(), isRank) : 1);
}

std::optional<double> throughputOf(const Run& run) {
    const auto latency = run.latency();
    const std::int64_t samples = samplesInPass(run) * run.settings.training().value_or(TrainSettings()).accumulation;
    return latency && (samples > 0 || !run.script) ? std::optional(samplesPerSecond(samples, *latency)) : std::nullopt;
}

std::string trainingText(const TrainingSetup& training) {
    const TrainSettings& settings = training.settings;
    std::vector<std::string> parts{training.optimizerName()};
    if (settings.mixedPrecision != MixedPrecision::Off)
        parts.push_back(std::string(nameOf(settings.mixedPrecision)) + " autocast");
    if (!settings.frozen.empty())
        parts.push_back(join(settings.frozen, ", ") + " frozen");
    if (const auto& lora = settings.lora)
        parts.push_back(
            fmt::format("LoRA {}{}", lora->rank, lora->targets.empty() ? "" : " on " + shortList(lora->targets, 3)));
    if (training.recomputed)
        parts.emplace_back("checkpointing");
    if (settings.accumulation > 1)
        parts.push_back(fmt::format("{} batches a step", settings.accumulation));
    if (settings.gpus > 1)
        parts.push_back(fmt::format("one of {} GPUs with {}", settings.gpus, titleOf(settings.sharding)));
    return join(parts, ", ");
}

std::string movesText(const Run& run) {
    if (!run.execution || !run.execution->weightMove || !run.execution->inputMove)
        return {};
    return fmt::format("Apart from the latency, moving the weights to the device took {}, and a batch of inputs {}.",
                       timeText(run.execution->weightMove->milliseconds),
                       timeText(run.execution->inputMove->milliseconds));
}

} // namespace layerscope
