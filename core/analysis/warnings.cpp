#include "core/analysis/warnings.h"

#include "core/analysis/memory/growth.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <fmt/format.h>

#include <algorithm>

namespace layerscope {
namespace {

std::string layersThatCopyToHost(const Run& run) {
    constexpr std::size_t mostNamed = 3;
    std::vector<std::string> paths;
    for (const auto& row : run.flatLayers) {
        if (row.costs && row.costs->hostTransfers > 0)
            paths.push_back(row.path.empty() ? "the top module" : row.path);
    }
    return briefList(paths, mostNamed);
}

void addTimingWarnings(const Duration& latency, const Duration& layers, std::vector<std::string>& warnings) {
    constexpr double noisy = 0.2;
    constexpr double tolerated = 1.1;
    if (!latency.spread) // one pass says too little about either
        return;
    if (*latency.spread > noisy * latency.milliseconds) {
        warnings.push_back(fmt::format("Times vary by {:.0f}% from pass to pass. Close other programs and run again.",
                                       100 * *latency.spread / latency.milliseconds));
    } else if (layers.milliseconds > tolerated * (latency.milliseconds + *latency.spread)) {
        warnings.push_back(fmt::format("Layer times add up to {:.0f}% more than the latency: these operators are so "
                                       "quick that timing each one slows it.",
                                       100 * (layers.milliseconds / latency.milliseconds - 1)));
    }
}

void addTrainingWarnings(const Run& run, std::vector<std::string>& warnings) {
    const std::string missing =
        "attention dropout, stochastic depth and training-only branches are missing, so memory may "
        "be understated.";
    if (run.training()->mode == TrainingMode::Switched) {
        warnings.push_back(
            "This graph was captured in eval mode. Its dropout and batch norm are switched to training, but " +
            missing + " Capture it after model.train() to include them.");
    } else if (run.training()->mode == TrainingMode::Unknown) {
        warnings.push_back("If this graph was captured in eval mode, any " + missing);
    }
    const StepMoment* peak = peakOf(run.step);
    if (const auto highest = run.history ? run.history->highestBytes() : std::nullopt;
        peak && highest && !run.forecast && peak->total() > *highest + *highest / 50) {
        warnings.push_back("A later step peaks at " + bytesText(static_cast<double>(peak->total())) +
                           ", above every epoch so far: the first step starts without optimizer state.");
    }
    const auto diverged = [](const Epoch& epoch) { return !epoch.meanLoss; };
    if (run.history && std::any_of(run.history->epochs.begin(), run.history->epochs.end(), diverged))
        warnings.emplace_back("The loss is not finite. Memory is as it would be otherwise, but times may differ.");
}

} // namespace

std::vector<std::string> warningsFor(const Run& run) {
    std::vector<std::string> warnings = run.model->notes;
    if (run.history && !run.history->ending.empty())
        warnings.push_back(run.history->ending);
    if (run.history && run.history->growth)
        warnings.push_back(trendText(*run.history));
    if (!run.execution && run.model->needsPython()) {
        warnings.emplace_back(run.model->kind == FileKind::PickledModule
                                  ? "A pickled module has no graph, and loading it runs its code. For FLOPs and time "
                                    "press Run, which asks first, or use profile --trust."
                                  : "A checkpoint has no graph, so FLOPs and time come only once Python has built its "
                                    "model, with Run or profile.");
    }
    if (!run.execution)
        return warnings;
    const Conditions& conditions = run.execution->conditions;
    const Row& whole = run.layers.at(0);
    // A known architecture gets its usual input, which is labelled as a guess but needs no warning.
    if (conditions.inputSource == InputSource::Guess &&
        run.model->build.value_or(BuildRecord()).architectures.empty()) {
        warnings.push_back(fmt::format("The input {} is a guess, because the file records none. Costs depend on it, so "
                                       "enter the size that you use.",
                                       briefInputsText(conditions.inputs)));
    }
    if (!conditions.realBecause.empty()) {
        warnings.push_back(conditions.realBecause +
                           (run.forecast
                                ? " So these steps really ran on the CPU, whose kernels keep more than a GPU's, and "
                                  "the forecast is less exact."
                                : " So it really ran on the CPU, and its counts may depend on the input's values."));
    }
    if (!conditions.device.advice.empty() && !run.settings.onShapesAlone())
        warnings.push_back(conditions.device.advice);
    if (conditions.device.kind == DeviceKind::PlugIn)
        warnings.push_back(conditions.device.id + " comes from a loaded library. These are not GPU measurements.");
    if (whole.costs && !whole.costs->uncounted.empty()) {
        warnings.push_back(fmt::format("No cost rule for {}: MACs and FLOPs leave that work out. Time includes it.",
                                       join({whole.costs->uncounted.begin(), whole.costs->uncounted.end()}, ", ")));
    }
    if (whole.costs && whole.costs->hostTransfers > 0) {
        warnings.push_back(
            fmt::format("Values are read back to the host in {}. On a GPU each read waits for the device.",
                        layersThatCopyToHost(run)));
    }
    if (run.training())
        addTrainingWarnings(run, warnings);
    else if (run.execution->latency && whole.time)
        addTimingWarnings(*run.execution->latency, *whole.time, warnings);
    return warnings;
}

} // namespace layerscope
