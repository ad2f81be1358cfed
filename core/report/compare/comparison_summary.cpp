#include "core/report/compare/comparison_summary.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/model/layers/input_binding.h"
#include "core/report/kinds/kind.h"
#include "core/report/kinds/names.h"
#include "core/report/sections/conditions.h"
#include "core/report/sections/trace.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>

namespace layerscope {
namespace {

const std::string unknown(unknownText);

const Conditions& conditionsOf(const Run& run) {
    return run.execution->conditions;
}

std::string deviceLabel(const Run& run) {
    const Device& device = conditionsOf(run).device;
    return device.kind == DeviceKind::Meta ? unknown : shortDeviceText(device);
}

std::string taskText(const Run& run) {
    const TrainingSetup* training = run.training();
    return training ? "training with " + trainingText(*training) : run.settings.serving() ? "serving" : "inference";
}

/// Something that runs can differ in. A kind of run may have its own value for it.
struct Aspect {
    std::string_view what;
    std::string (*value)(const Run&);
    /// Whether only a run that executed has it.
    bool ofExecution = true;
};

const auto aspects = std::to_array<Aspect>({
    {"model", [](const Run& run) { return run.subject(); }, false},
    {"command", [](const Run&) { return unknown; }, false},
    {"params",
     [](const Run& run) { return !run.model ? unknown : groupedText(run.layers[0].sizes.value_or(Sizes()).params); },
     false},
    {"origin", [](const Run& run) { return std::string(run.origin ? nameOf(*run.origin) : "not run"); }, false},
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
         return run.settings.host.empty() ? std::string(titleOf(conditionsOf(run).engine)) + " engine" : unknown;
     }},
    {"LibTorch", [](const Run& run) { return conditionsOf(run).libTorchVersion; }},
});

std::string valueOf(const Aspect& aspect, const Run& run) {
    const auto own = kindOf(run)->aspects();
    if (const auto found = own.find(aspect.what); found != own.end())
        return found->second.empty() ? unknown : found->second;
    return !aspect.ofExecution || run.execution ? aspect.value(run) : unknown;
}

/// Empty if the runs that have the aspect agree on it.
std::vector<std::string> differingValues(const Aspect& aspect, const Runs& runs) {
    std::vector<std::string> values;
    for (const auto& run : runs)
        values.push_back(valueOf(aspect, *run));
    std::set<std::string> distinct(values.begin(), values.end());
    distinct.erase(unknown);
    return distinct.size() > 1 ? values : std::vector<std::string>();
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

std::string headlineSpeedupText(const Comparison& comparison, std::size_t index) {
    const std::string warning = speedupWarning(comparison, comparison.layers.at(0), index);
    if (!comparison.likeness[index].comparesWhole())
        return "none: " + warning;
    return speedupText(comparison.speedup(index)) + (warning.empty() ? "" : ", " + warning);
}

bool hasKernelTimes(const Runs& runs) {
    return std::any_of(runs.begin(), runs.end(), [](const auto& run) { return run->hasKernelTimes(); });
}

/// With its slash; "" if the path names none.
std::string lastFolderOf(const std::string& path) {
    const std::string folder = std::filesystem::path(path).parent_path().filename().string();
    return folder.empty() ? "" : folder + "/";
}

std::string unmatchedNote(const std::string& label, const std::vector<std::string>& paths, bool ofTwo) {
    return fmt::format("{} {}: {}.", ofTwo ? "Only in" : "Not in every run, but in", label, shortList(paths, 6));
}

} // namespace

std::vector<std::string> runLabels(const Runs& runs) {
    const auto models = differingValues(aspects[0], runs);
    // Models that were counted alike differ only in their files.
    const bool areOnlyCounted = runs.size() > 1 && std::ranges::all_of(runs, [&](const auto& it) {
                                    return (!it->origin || it->origin == Origin::Dry) &&
                                           it->settings == runs[0]->settings &&
                                           (it == runs[0] || it->file != runs[0]->file);
                                });
    std::vector<std::string> labels;
    for (std::size_t i = 0; i < runs.size(); ++i) {
        const Run& run = *runs[i];
        std::string& label = labels.emplace_back(runName(run));
        if (areOnlyCounted && run.label.name.empty())
            label = models.empty() ? lastFolderOf(run.file) + run.subject() : models[i];
        else if (!models.empty() && run.label.name.empty() && !label.starts_with(models[i]))
            label = dotted({models[i], label});
        const auto isOfOtherTask = [&](const auto& other) {
            return taskWord(*other) != taskWord(run) && runName(*other) == runName(run);
        };
        if (std::ranges::any_of(runs, isOfOtherTask))
            label += fmt::format(", {}", taskWord(run));
        if (run.origin == Origin::Forecast)
            label += " (forecast)";
        else if (run.hasKernelTimes() || (hasKernelTimes(runs) && run.latency()))
            label += fmt::format(" ({})", timeKind(run));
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

std::string mismatchNote(const Comparison& comparison, std::size_t index) {
    const Likeness likeness = comparison.likeness[index];
    return fmt::format("{} has no speed-up, because it does other work than the baseline ({}).{}",
                       runLabels(comparison.runs)[index], mismatchText(comparison, index),
                       likeness.comparesLayers() ? " The speed-ups of its layers are those of the forward pass."
                       : likeness.mismatch == Mismatch::WholeTrace
                           ? " Call the profiler's step() after each pass, or match the trace to its model."
                           : "");
}

std::vector<std::string> comparisonNotes(const Comparison& comparison) {
    std::vector<std::string> differing;
    for (const auto& [what, values] : differences(comparison.runs))
        differing.push_back(fmt::format("{} ({})", what, join(values, " / ")));
    std::vector<std::string> notes = comparisonCaveats(comparison);
    if (comparison.runs.size() > 1)
        notes.push_back(differing.empty() ? "The settings of these runs are the same."
                                          : "They differ in " + join(differing, ", ") + ".");
    return notes;
}

std::vector<std::string> comparisonCaveats(const Comparison& comparison) {
    const Runs& runs = comparison.runs;
    std::vector<std::string> notes;
    const auto labels = runLabels(runs);
    for (std::size_t i = 0; i < runs.size(); ++i) {
        if (!comparison.likeness[i].comparesWhole())
            notes.insert(notes.begin(), mismatchNote(comparison, i));
        if (const auto paths = unmatchedLayers(comparison, i); !paths.empty())
            notes.push_back(unmatchedNote(labels[i], paths, runs.size() == 2));
        kindOf(*runs[i])->addComparisonNotes(notes, labels[i], runs);
        if (!runs[i]->execution)
            continue;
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
        if (runs[i]->origin == Origin::Forecast)
            continue;
        const auto latency = runs[i]->latency();
        if (!latency && std::ranges::any_of(runs, [](const auto& it) { return it->passTime().has_value(); }))
            notes.push_back(labels[i] + " was not timed.");
        else if (latency && !latency->spread)
            notes.push_back(labels[i] + " was timed once, so its noise is unknown.");
    }
    return notes;
}

Table comparisonHeadlines(const Comparison& comparison) {
    const auto labels = runLabels(comparison.runs);
    Table table{labels.size()};
    const auto add = [&](std::string_view title, Unit unit,
                         const std::function<Cell(const Run&, std::size_t)>& cellOfRun) {
        std::vector<Cell> cells;
        while (cells.size() < table.rows)
            cells.push_back(cellOfRun(*comparison.runs[cells.size()], cells.size()));
        table.columns.push_back({"", std::string(title), unit, [cells](std::size_t row) { return cells[row]; }});
    };
    add("Run", Unit::Text, [&](auto&, auto place) { return labels[place]; });
    add("Origin", Unit::Text, [](auto& run, auto) { return kindOf(run)->origin(); });
    add(hasKernelTimes(comparison.runs) ? "Time" : "Latency", Unit::Milliseconds,
        [](auto& run, auto) { return durationText(run.passTime()); });
    add("Throughput", Unit::Rate, [](auto& run, auto) { return throughputText(run); });
    add("Peak memory", Unit::Bytes, [](auto& run, auto) { return cellOf(run.peakBytes()); });
    if (std::ranges::any_of(comparison.runs, [](const auto& it) { return it->passTime().has_value(); }))
        add(speedupTitle, Unit::Ratio,
            [&](auto&, auto place) { return place == 0 ? "baseline" : headlineSpeedupText(comparison, place); });
    add("Per sample", Unit::Ratio, [&](auto&, auto place) {
        const auto perSample = speedupPerSample(comparison, place);
        return perSample ? speedupText(Speedup{*perSample}) : unknown;
    });
    for (const Column* cost : {&column("flops"), &column("weight_bytes")})
        add(cost->title, cost->unit,
            [&](auto& run, auto) { return run.layers.empty() ? Cell() : cost->cell(run.layers[topRow]); });
    add("Moving weights", Unit::Milliseconds,
        [](auto& run, auto) { return run.execution ? durationText(run.execution->weightMove) : unknown; });
    add("Moving inputs", Unit::Milliseconds,
        [](auto& run, auto) { return run.execution ? durationText(run.execution->inputMove) : unknown; });
    return withEmptyColumnsHidden(std::move(table));
}

std::optional<double> speedupPerSample(const Comparison& comparison, std::size_t run) {
    const auto before = throughputOf(*comparison.runs[0]);
    const auto after = throughputOf(*comparison.runs[run]);
    if (!comparison.speedup(run) || !before || !after || *before <= 0 ||
        kindOf(*comparison.runs[run])->samplesInPass() == kindOf(*comparison.runs[0])->samplesInPass())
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
