#include "core/report/comparison_summary.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/model/layers/input_binding.h"
#include "core/report/forecast_report.h"
#include "core/report/script_report.h"
#include "core/report/summary.h"
#include "core/report/trace_report.h"

#include <fmt/format.h>

#include <array>
#include <set>

namespace layerscope {
namespace {

const std::string unknown(unknownText);

const Conditions& conditionsOf(const Run& run) {
    return run.execution->conditions;
}

std::string deviceLabel(const Run& run) {
    const Device& device = conditionsOf(run).device;
    return run.forecast                      ? cardText(run)
           : device.kind == DeviceKind::Meta ? unknown
           : device.kind == DeviceKind::Cpu  ? "CPU" + onHostText(device)
                                             : device.name + onHostText(device);
}

std::string taskText(const Run& run) {
    const TrainingSetup* training = run.training();
    return training ? "training with " + trainingText(*training) : run.settings.serving() ? "serving" : "inference";
}

/// Something that runs can differ in.
struct Aspect {
    std::string_view what;
    std::string (*value)(const Run&);
    /// Whether only a run that executed has it.
    bool ofExecution = true;
    /// Whether it helps to tell runs apart in a legend.
    bool labels = true;
};

const auto aspects = std::to_array<Aspect>({
    {"model",
     [](const Run& run) { return run.trace && run.trace->match ? fileName(run.trace->match->model) : run.subject(); },
     false},
    {"command", [](const Run& run) { return run.script ? commandText(*run.script) : unknown; }, false, false},
    {"params",
     [](const Run& run) { return !run.model ? unknown : groupedText(run.layers[0].sizes.value_or(Sizes()).params); },
     false, false},
    {"origin", [](const Run& run) { return std::string(run.origin ? nameOf(*run.origin) : "not run"); }, false, false},
    {"device", deviceLabel},
    {"processor",
     [](const Run& run) {
         return conditionsOf(run).device.kind == DeviceKind::Cpu ? conditionsOf(run).device.name : unknown;
     }},
    {"precision",
     [](const Run& run) {
         return precisionText(run) + (quantizationText(run).empty() ? "" : ", " + quantizationText(run));
     }},
    {"attention",
     [](const Run& run) { return std::string(run.settings.eagerAttention ? "eager" : "fused") + " attention"; }},
    {"threads",
     [](const Run& run) {
         return conditionsOf(run).device.kind == DeviceKind::Cpu ? threadsText(conditionsOf(run).threads) : unknown;
     }},
    {"input",
     [](const Run& run) {
         Inputs inputs = conditionsOf(run).inputs;
         for (auto& input : inputs) { // the precision is an aspect of its own
             if (input.dtype == conditionsOf(run).precision)
                 input.dtype.reset();
         }
         return shortInputsText(inputs);
     }},
    {"task", taskText},
    {"microbatch",
     [](const Run& run) {
         return conditionsOf(run).microbatch ? fmt::format("microbatch {}", *conditionsOf(run).microbatch)
                                             : "whole batches";
     }},
    {"engine",
     [](const Run& run) {
         // On a host it goes without saying.
         return run.script || run.forecast || !run.settings.host.empty()
                    ? unknown
                    : std::string(titleOf(conditionsOf(run).engine)) + " engine";
     }},
    {"LibTorch", [](const Run& run) { return conditionsOf(run).libTorchVersion; }, true, false},
});

/// A trace has no conditions, but tells a few of them.
std::string tracedValue(std::string_view aspect, const TraceSummary& trace) {
    if (aspect == "device")
        return trace.device.name;
    if (aspect == "precision" && trace.precision)
        return std::string(dtypeName(*trace.precision));
    return unknown;
}

/// How its times differ from a measured run's, and why its layers or its batch may not be those of the others.
void addTraceNotes(const Runs& runs, const Run& run, const std::string& label, std::vector<std::string>& notes) {
    const TraceSummary trace = run.trace.value_or(TraceSummary());
    const std::string wall =
        fmt::format("Under the profiler, {} took {} of wall time.", trace.steps > 0 ? "a step" : "the whole trace",
                    timeText(trace.wallMilliseconds));
    notes.push_back(
        run.hasKernelTimes()
            ? fmt::format("The times of {} are sums of GPU kernels, without the gaps between them. {}", label, wall)
            : fmt::format("The times of {} are sums of operators. {}", label, wall));
    for (const Notice& notice : run.notices) {
        if (notice.code == NoticeCode::NotMatched)
            notes.push_back(notice.text);
    }
    const auto differs = [&](const std::shared_ptr<const Run>& other) {
        return trace.input && !trace.input->shape.empty() && other->execution &&
               batchSizeOf(conditionsOf(*other).inputs) != trace.input->shape[0];
    };
    if (trace.input && std::any_of(runs.begin(), runs.end(), differs))
        notes.push_back(fmt::format("The trace's input is {}, so a pass is not the same work in every run.",
                                    shapeText(trace.input->shape)));
}

/// Empty if the runs that have the aspect agree on it.
std::vector<std::string> differingValues(const Aspect& aspect, const Runs& runs) {
    std::vector<std::string> values;
    for (const auto& run : runs)
        values.push_back(!aspect.ofExecution || run->execution ? aspect.value(*run)
                         : run->trace                          ? tracedValue(aspect.what, *run->trace)
                                                               : unknown);
    std::set<std::string> distinct(values.begin(), values.end());
    distinct.erase(unknown);
    return distinct.size() > 1 ? values : std::vector<std::string>();
}

std::string withSpread(const std::string& value, const std::optional<double>& spread, std::string (*text)(double)) {
    return spread ? value + " \u00b1 " + text(*spread / 2) : value;
}

std::string throughputText(const Run& run) {
    const auto rate = throughputOf(run);
    if (!rate)
        return unknown;
    const Duration latency = *run.latency();
    const auto spread = latency.spread ? std::optional(*rate * *latency.spread / latency.milliseconds) : std::nullopt;
    return withSpread(rateText(*rate), spread, rateText) + " /s";
}

bool wasUnderLoad(const Run& run) {
    return run.execution && run.execution->wasUnderLoad();
}

/// The baseline comes second, as in the speed-up.
std::string mismatchText(const Comparison& comparison, std::size_t index) {
    const auto workOf = [](const Run& run) {
        return run.hasBackward() ? "training" : run.settings.serving() ? "serving" : "inference";
    };
    switch (comparison.likeness[index].mismatch) {
    case Mismatch::Training:
    case Mismatch::Serving:
        return fmt::format("{} against {}", workOf(*comparison.runs[index]), workOf(*comparison.runs[0]));
    case Mismatch::Unrelated:
        return "another model and input";
    case Mismatch::WholeTrace:
        return "a whole trace against one pass";
    case Mismatch::None:
        break;
    }
    return {};
}

std::string mismatchNote(const Comparison& comparison, std::size_t index, const std::vector<std::string>& labels) {
    const Likeness likeness = comparison.likeness[index];
    return fmt::format("{} has no speed-up, because it does other work than the baseline ({}).{}", labels[index],
                       mismatchText(comparison, index),
                       likeness.comparesLayers() ? " The speed-ups of its layers are those of the forward pass."
                       : likeness.mismatch == Mismatch::WholeTrace
                           ? " Call the profiler's step() after each pass, or match the trace to its model."
                           : "");
}

std::string headlineSpeedupText(const Comparison& comparison, std::size_t index) {
    const std::string warning = speedupWarning(comparison, comparison.layers.at(0), index);
    if (!comparison.likeness[index].comparesWhole())
        return "none: " + warning;
    return speedupText(comparison.speedup(index)) + (warning.empty() ? "" : ", " + warning);
}

bool hasKernelTimes(const Runs& runs) {
    return std::any_of(runs.begin(), runs.end(), [](const auto& run) { return run->hasKernelTimes(); });
}

std::string unmatchedNote(const std::string& label, const std::vector<std::string>& paths, bool ofTwo) {
    return fmt::format("{} {}: {}.", ofTwo ? "Only in" : "Not in every run, but in", label, shortList(paths, 6));
}

} // namespace

std::vector<std::string> runLabels(const Runs& runs) {
    std::vector<std::vector<std::string>> parts(runs.size());
    for (const Aspect& aspect : aspects) {
        const auto values = aspect.labels ? differingValues(aspect, runs) : std::vector<std::string>();
        for (std::size_t i = 0; i < values.size(); ++i) {
            if (values[i] != unknown)
                parts[i].push_back(values[i]);
        }
    }
    std::vector<std::string> labels;
    for (std::size_t i = 0; i < runs.size(); ++i) {
        const Run& run = *runs[i];
        labels.push_back(!run.label.name.empty() || parts[i].empty() ? run.name() : join(parts[i], ", "));
        if (run.hasKernelTimes() || (hasKernelTimes(runs) && run.latency()))
            labels.back() += fmt::format(" ({})", timeKind(run));
        else if (run.origin && run.origin != Origin::Measured)
            labels.back() += fmt::format(" ({})", nameOf(*run.origin));
    }
    const auto plain = labels;
    for (std::size_t i = 0; i < labels.size(); ++i) {
        if (std::count(plain.begin(), plain.end(), plain[i]) > 1)
            labels[i] += fmt::format(", run {}", i + 1);
    }
    return labels;
}

std::vector<Difference> differences(const Runs& runs) {
    std::vector<Difference> found;
    for (const Aspect& aspect : aspects) {
        if (auto values = differingValues(aspect, runs); !values.empty())
            found.push_back({std::string(aspect.what), std::move(values)});
    }
    return found;
}

std::vector<std::string> comparisonNotes(const Comparison& comparison) {
    const Runs& runs = comparison.runs;
    std::vector<std::string> differing;
    for (const auto& [what, values] : differences(runs))
        differing.push_back(fmt::format("{} ({})", what, join(values, " / ")));
    std::vector<std::string> notes;
    if (runs.size() > 1)
        notes.push_back(differing.empty() ? "The settings of these runs are the same."
                                          : "They differ in " + join(differing, ", ") + ".");
    const auto labels = runLabels(runs);
    for (std::size_t i = 0; i < runs.size(); ++i) {
        if (!comparison.likeness[i].comparesWhole())
            notes.insert(notes.begin(), mismatchNote(comparison, i, labels));
        if (const auto paths = unmatchedLayers(comparison, i); !paths.empty())
            notes.push_back(unmatchedNote(labels[i], paths, runs.size() == 2));
        if (runs[i]->trace)
            addTraceNotes(runs, *runs[i], labels[i], notes);
        if (!runs[i]->execution)
            continue;
        if (runs[i]->script && (!runs[0]->script || !runs.back()->script))
            notes.push_back(
                fmt::format("The latency of {} is a whole step of its script, with loading, and its peak is of {}.",
                            labels[i], memoryName(*runs[i])));
        if (const Device& device = conditionsOf(*runs[i]).device; device.kind == DeviceKind::PlugIn)
            notes.push_back(device.id + " comes from a loaded library: its figures are not GPU measurements.");
        else if (!device.advice.empty())
            notes.push_back(device.advice);
        for (const Notice& notice : runs[i]->notices) {
            if (notice.code == NoticeCode::HowTimed || notice.code == NoticeCode::SharedCard ||
                notice.code == NoticeCode::MadeUpWeights ||
                (notice.code == NoticeCode::NoisyTimes && wasUnderLoad(*runs[i])))
                notes.push_back(labels[i] + ": " + notice.text);
        }
        if (runs[i]->forecast)
            notes.insert(
                notes.begin(),
                labels[i] + " is a forecast, not a measurement" +
                    (runs[i]->forecast->waitingShare > 0.5 ? ". At this batch size, launching bounds it." : "."));
        else if (const auto latency = runs[i]->latency(); !latency)
            notes.push_back(labels[i] + " was not timed.");
        else if (!latency->spread)
            notes.push_back(labels[i] + " was timed once, so its noise is unknown.");
    }
    return notes;
}

std::vector<std::vector<std::string>> comparisonHeadlines(const Comparison& comparison) {
    std::vector<std::vector<std::string>> lines{{"Run", "Origin", hasKernelTimes(comparison.runs) ? "Time" : "Latency",
                                                 "Throughput", "Peak memory", std::string(speedupTitle), "Per sample",
                                                 "FLOPs", "Weights", "Moving weights", "Moving inputs"}};
    const auto labels = runLabels(comparison.runs);
    for (std::size_t i = 0; i < labels.size(); ++i) {
        const Run& run = *comparison.runs[i];
        const Execution execution = run.execution.value_or(Execution());
        const auto peak = run.peakBytes();
        const auto whole = [&](std::string_view key) {
            return run.layers.empty() ? unknown : displayText(column(key).cell(run.layers[topRow]), column(key).unit);
        };
        const auto perSample = speedupPerSample(comparison, i);
        lines.push_back({labels[i], originText(run), durationText(run.passTime()), throughputText(run),
                         peak ? bytesText(*peak) : unknown, i == 0 ? "baseline" : headlineSpeedupText(comparison, i),
                         perSample ? speedupText(Speedup{*perSample}) : unknown, whole("flops"), whole("weight_bytes"),
                         durationText(execution.weightMove), durationText(execution.inputMove)});
    }
    for (auto place = std::ssize(lines[0]); place-- > 0;) {
        if (std::all_of(lines.begin() + 1, lines.end(), [&](const auto& line) { return line[place] == unknown; })) {
            for (auto& line : lines)
                line.erase(line.begin() + place);
        }
    }
    return lines;
}

std::optional<double> speedupPerSample(const Comparison& comparison, std::size_t run) {
    const auto samplesOf = [](const Run& each) {
        return samplesInPass(each) * each.settings.training().value_or(TrainSettings()).accumulation;
    };
    const auto before = throughputOf(*comparison.runs[0]);
    const auto after = throughputOf(*comparison.runs[run]);
    if (!comparison.speedup(run) || !before || !after || *before <= 0 ||
        samplesOf(*comparison.runs[run]) == samplesOf(*comparison.runs[0]))
        return std::nullopt;
    return *after / *before;
}

std::string speedupWarning(const Comparison& comparison, const ComparedLayer& layer, std::size_t run) {
    const Likeness likeness = comparison.likeness[run];
    if (!comparison.speedup(layer, run))
        return mismatchText(comparison, run);
    std::vector<std::string> warnings;
    if (!likeness.comparesWhole())
        warnings.emplace_back("forward pass only");
    if (likeness.isAnotherModel)
        warnings.emplace_back("another model");
    if (wasUnderLoad(*comparison.runs[0]) || wasUnderLoad(*comparison.runs[run]))
        warnings.emplace_back("under load");
    return join(warnings, ", ");
}

std::vector<std::string> sweepNotes(const Runs& runs) {
    const auto labels = runLabels(runs);
    std::vector<std::string> notes;
    for (std::size_t i = 1; i < runs.size(); ++i) {
        if (!likenessOf(*runs[0], *runs[i]).comparesWhole())
            continue;
        const auto changes = overtakings(*runs[0], *runs[i]);
        for (const auto& [batch, byBaseline] : changes)
            notes.push_back(fmt::format("{} overtakes {} at batch {}.", labels[byBaseline ? 0 : i],
                                        labels[byBaseline ? i : 0], batch));
        if (changes.empty() && !runs[0]->sweep.empty() && !runs[i]->sweep.empty())
            notes.push_back(fmt::format("Neither {} nor {} overtakes the other at these sizes.", labels[0], labels[i]));
    }
    return notes;
}

std::optional<double> figureIn(const ComparedLayer& layer, const Column& cost, std::size_t run) {
    return layer.rows[run] ? numberIn(cost.cell(*layer.rows[run])) : std::nullopt;
}

std::optional<double> changeIn(const ComparedLayer& layer, const Column& cost, std::size_t run) {
    const auto before = figureIn(layer, cost, 0);
    const auto after = figureIn(layer, cost, run);
    if ((layer.rows[0] && !before) || (layer.rows[run] && !after) || (!before && !after))
        return std::nullopt;
    return after.value_or(0) - before.value_or(0);
}

void sortLargestFirst(std::vector<ComparedLayer>& layers, const Column& cost) {
    std::stable_sort(layers.begin(), layers.end(),
                     [&](const auto& a, const auto& b) { return figureIn(a, cost, 0) > figureIn(b, cost, 0); });
}

std::string changeText(const std::optional<double>& change, Unit unit) {
    if (!change)
        return unknown;
    return *change == 0 ? "0" : (*change < 0 ? "\u2212" : "+") + quantityText(std::abs(*change), unit);
}

std::string durationText(const std::optional<Duration>& time) {
    if (time && time->range)
        return fmt::format("{} ({})", timeText(time->milliseconds), rangeText(*time->range));
    return time ? withSpread(timeText(time->milliseconds), time->spread, timeText) : unknown;
}

std::string speedupText(const std::optional<Speedup>& speedup) {
    if (!speedup)
        return unknown;
    if (speedup->withinNoise)
        return ratioText(speedup->ratio) + ", within noise";
    const bool isSlower = speedup->ratio < 1;
    const double times = isSlower ? 1 / speedup->ratio : speedup->ratio;
    const std::string text = ratioText(times) + (isSlower ? " slower" : "");
    if (const auto& range = speedup->range)
        return fmt::format("{} ({} to {})", text, ratioText(isSlower ? 1 / range->high : range->low),
                           ratioText(isSlower ? 1 / range->low : range->high));
    const auto spread = speedup->spread ? std::optional(*speedup->spread * times / speedup->ratio) : std::nullopt;
    return withSpread(text, spread,
                      [](double half) { return half < 1 ? fmt::format("{:.2f}", half) : rateText(half); });
}

std::string layerSpeedupText(const ComparedLayer& layer, std::size_t run) {
    return layer.isWholeModel() ? "" : speedupText(layer.speedup(run));
}

std::string layerLabel(const ComparedLayer& layer) {
    if (layer.path.empty())
        return layer.ownPart ? "(top module)" : "(whole model)";
    return layer.ownPart ? layer.path + " (own)" : layer.path;
}

} // namespace layerscope
