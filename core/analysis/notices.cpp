#include "core/analysis/notices.h"

#include "core/analysis/forecast/script_forecast.h"
#include "core/analysis/idle_parts.h"
#include "core/analysis/memory/growth.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/model/layers/input_binding.h"
#include "core/model/layers/training_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace layerscope {
namespace {

std::string layersThatCopyToHost(const Run& run) {
    constexpr std::size_t mostNamed = 3;
    std::vector<std::string> paths;
    for (const auto& row : run.flatLayers) {
        if (row.costs && row.costs->hostTransfers > 0)
            paths.push_back(row.path.empty() ? "the top module" : row.path);
    }
    return shortList(paths, mostNamed);
}

/// As PyTorch does by default, from compute capability 8.0 on.
bool convolvesInTf32(const Run& run, const Conditions& conditions) {
    const auto isConvolution = [](const Row& row) { return row.family == Family::Convolution; };
    const bool mixed = run.settings.mixedPrecision() != MixedPrecision::Off;
    const double capability = run.card() ? run.card()->computeCapability : conditions.device.computeCapability;
    return capability >= 8 && !run.settings.tf32 && conditions.precision == DType::Float32 && !mixed &&
           std::any_of(run.operators.begin(), run.operators.end(), isConvolution);
}

void addDeviceNotices(const Run& run, const Execution& execution, Notices& notices) {
    // More than a desktop and a process's own context take.
    constexpr std::int64_t usualBytes = std::int64_t{3} << 29;
    const Conditions& conditions = execution.conditions;
    const Device& device = conditions.device;
    if (const std::int64_t taken = device.memoryBytes - device.freeBytes.value_or(device.memoryBytes);
        taken > usualBytes)
        notices.push_back({NoticeCode::SharedCard,
                           fmt::format("Other programs held {} of this device's {} at the start. If they compute too, "
                                       "these times are too long. Choose a free one.",
                                       bytesText(taken), bytesText(device.memoryBytes))});
    if (conditions.shapesOnly)
        notices.push_back({NoticeCode::MadeUpWeights,
                           "Only shapes were sent, so it ran on made-up weights. Whatever depends on their values, "
                           "such as the loss or a choice of experts, is not this model's."});
    else if (run.model->kind == FileKind::Blueprint && run.origin == Origin::Measured)
        notices.push_back({NoticeCode::MadeUpWeights,
                           "Its weights are as initialised. Whatever depends on their values, such as the loss or a "
                           "choice of experts, is not that of a trained model."});
    if (run.usesBFloat16() &&
        (run.settings.cardLacksBFloat16() || Card{.computeCapability = device.computeCapability}.lacksBFloat16()))
        notices.push_back({NoticeCode::SlowPrecision,
                           "This card has no bfloat16. It emulates it slowly, and without fused attention, which "
                           "then keeps its score matrices. Use float16."});
    if (!execution.latency || run.origin == Origin::Forecast)
        return;
    if (convolvesInTf32(run, conditions))
        notices.push_back({NoticeCode::HowTimed, "As is PyTorch's default, float32 convolutions use TF32 on this "
                                                 "card, and matrix products do not."});
    if (execution.clock == LayerClock::Kernels)
        notices.push_back({NoticeCode::HowTimed, "Layer times are sums of GPU kernels, without the gaps between them, "
                                                 "so they may add up to less than the latency."});
    else if (execution.clock == LayerClock::Waiting)
        notices.push_back({NoticeCode::HowTimed, "Layer times include a wait for the device after each operator, so "
                                                 "they may add up to more than the latency."});
}

/// Whether tensor cores get a tenth of the work in rows that are not aligned. No measurement covers that case.
bool hasOddProducts(const Run& run) {
    const bool usesTensorCores = run.settings.tf32 || run.settings.mixedPrecision() != MixedPrecision::Off ||
                                 elementBytes(run.execution.value().conditions.precision) == 2;
    const std::int64_t all = run.layers.at(topRow).costs.value_or(Costs()).macs;
    return usesTensorCores && std::ranges::any_of(run.flatLayers, [&](const Row& row) {
               return row.family == Family::MatrixProduct && row.costs && row.costs->macs > all / 10 &&
                      !row.outputs.empty() && !row.outputs[0].shape.empty() && row.outputs[0].shape.back() % 8 != 0;
           });
}

void addForecastNotices(const Run& run, const Forecast& forecast, const Card& card, Notices& notices) {
    if (!card.hasSpeed()) {
        if (!card.name.empty())
            notices.push_back(
                {NoticeCode::HowForecast, card.name + " has no rates in the table of cards, so it gets no time."});
        return;
    }
    if (forecast.serving)
        return;
    std::string text = "Times are forecasts for eager PyTorch, without loading data. ";
    if (!card.isCalibrated())
        text += "Only this card's datasheet is known, so their range is wide.";
    else if (forecast.unmeasuredShare > 0.25)
        text +=
            fmt::format("Their range is wider, since {:.0f}% of the work is in kernels never measured on this card.",
                        100 * forecast.unmeasuredShare);
    else
        text += "They are fitted to measurements of this card.";
    if (convolvesInTf32(run, run.execution.value().conditions))
        text += " Convolutions use TF32, as is the default.";
    if (hasOddProducts(run))
        text += " A large matrix product has a size that is no multiple of 8, such as a vocabulary of 50,257. Tensor "
                "cores run that several times slower than is forecast here, so pad it.";
    notices.push_back({NoticeCode::HowForecast, text});
    if (forecast.waitingShare > 0.5)
        notices.push_back(
            {NoticeCode::LaunchBound,
             fmt::format(
                 "At batch {} the GPU mostly waits for Python to launch kernels. That is about {:.0f}% of the time on "
                 "a usual host, so a faster card would hardly help. Try a larger batch, or CUDA graphs.",
                 groupedText(forecast.peaks.batch), 100 * forecast.waitingShare)});
}

void addTimingNotices(const Duration& latency, const Duration& layers, LayerClock clock, Notices& notices) {
    constexpr double noisy = 0.2;
    constexpr double tolerated = 1.1;
    if (!latency.spread) // one pass is too few to judge noise or timing overhead
        return;
    if (*latency.spread > noisy * latency.milliseconds) {
        notices.push_back({NoticeCode::NoisyTimes,
                           fmt::format("Times vary by {:.0f}% from pass to pass. Close other programs and run again.",
                                       100 * *latency.spread / latency.milliseconds)});
    } else if (clock == LayerClock::Operators &&
               layers.milliseconds > tolerated * (latency.milliseconds + *latency.spread)) {
        notices.push_back(
            {NoticeCode::NoisyTimes, fmt::format("Layer times add up to {:.0f}% more than the latency: these operators "
                                                 "are so quick that timing each one slows it.",
                                                 100 * (layers.milliseconds / latency.milliseconds - 1))});
    }
}

bool scoresOnlyLastToken(const Run& run) {
    const std::set<std::int64_t> vocabularies = vocabulariesOf(*run.model);
    return tokensOf(run.execution.value().conditions.inputs).value_or(0) > 1 &&
           std::ranges::any_of(run.layers.at(topRow).outputs, [&](const TensorSpec& it) {
               return it.shape.size() == 3 && it.shape[1] == 1 && vocabularies.contains(it.shape[2]);
           });
}

void addTrainingNotices(const Run& run, Notices& notices) {
    const std::string missing =
        "attention dropout, stochastic depth and training-only branches are missing, so memory may be understated.";
    if (run.training()->mode == TrainingMode::Switched) {
        notices.push_back(
            {NoticeCode::EvalMode,
             "This graph was captured in eval mode. Its dropout and batch norm are switched to training, but " +
                 missing + " Capture it after model.train() to include them."});
    } else if (run.training()->mode == TrainingMode::Unknown) {
        notices.push_back({NoticeCode::EvalMode, "If this graph was captured in eval mode, any " + missing});
    }
    if (scoresOnlyLastToken(run))
        notices.push_back({NoticeCode::EvalMode,
                           "This graph scores only the last token of each sequence, as for generating. Training scores "
                           "all, which takes far more memory. Capture it with its targets, or open the model's code."});
    const bool ownCodeRecomputes = run.model->build.value_or(BuildRecord()).recomputes;
    if ((ownCodeRecomputes || run.training()->settings.recompute) && !run.training()->recomputed && !run.step.empty())
        notices.push_back(
            {NoticeCode::NotRecomputed,
             ownCodeRecomputes
                 ? "Its code uses activation checkpointing, which these figures leave out. That takes the LibTorch "
                   "engine, and an export by PyTorch 2.10 or later."
                 : "It has no layers that could be checkpointed, so these figures are without checkpointing."});
    if (!run.history)
        return;
    const StepMoment* peak = peakOf(run.step);
    if (const auto highest = run.history->highestBytes(); peak && highest && peak->total() > *highest + *highest / 50) {
        notices.push_back(
            {NoticeCode::LaterPeak, "A later step peaks at " + bytesText(peak->total()) +
                                        ", above every epoch so far: the first step starts without optimizer state."});
    }
    const auto diverged = [](const Epoch& epoch) { return !epoch.meanLoss || !std::isfinite(*epoch.meanLoss); };
    if (const auto first = std::ranges::find_if(run.history->epochs, diverged); first != run.history->epochs.end())
        notices.push_back({NoticeCode::LossNotFinite, fmt::format("The loss became NaN or infinite in epoch {}. Memory "
                                                                  "is as it would be otherwise, but times may differ.",
                                                                  first->number)});
}

void addConditionNotices(const Run& run, const Conditions& conditions, Notices& notices) {
    // A known architecture gets its usual input, which is labelled as a guess but needs no warning.
    if (conditions.inputSource == InputSource::Guess && run.kind() != RunKind::Values &&
        run.model->build.value_or(BuildRecord()).architectures.empty()) {
        notices.push_back({NoticeCode::GuessedInput,
                           fmt::format("The input {} is a guess, because the file records none. Costs depend on it, so "
                                       "enter the size that you use.",
                                       shortInputsText(conditions.inputs)),
                           Remedy::EnterInput});
    }
    if (!conditions.realBecause.empty()) {
        notices.push_back(
            {NoticeCode::RanForReal,
             conditions.realBecause +
                 (run.origin == Origin::Forecast
                      ? " So these steps really ran on the CPU, whose kernels keep more than a GPU's, and the "
                        "forecast is less exact."
                      : " So it really ran on the CPU, and its counts may depend on the input's values.")});
    }
    if (run.origin == Origin::Dry && run.model->quantization != Quantization::None)
        notices.push_back({NoticeCode::HowTimed, "Its quantized weights need their own kernels, so it is counted but "
                                                 "not timed. To time it, open its base model."});
    if (!conditions.device.advice.empty() && !run.settings.onShapesAlone())
        notices.push_back({NoticeCode::SlowPrecision, conditions.device.advice});
    if (conditions.device.kind == DeviceKind::PlugIn)
        notices.push_back({NoticeCode::PlugInDevice,
                           conditions.device.id + " comes from a loaded library. These are not GPU measurements."});
}

void addCostNotices(const Run& run, const Costs& costs, Notices& notices) {
    if (!costs.uncounted.empty()) {
        notices.push_back({NoticeCode::Uncounted,
                           fmt::format("No cost rule for {}: MACs and FLOPs leave that work out. {}",
                                       join({costs.uncounted.begin(), costs.uncounted.end()}, ", "),
                                       run.origin == Origin::Forecast ? "A forecast of time has only its bytes."
                                                                      : "Time includes it.")});
    }
    if (const auto idle = idlePartsOf(run); !idle.empty() && !run.settings.serving())
        notices.push_back({NoticeCode::PartOfModel,
                           fmt::format("{} did not run in this pass. The totals include {} weights, but no work.",
                                       shortList(idle, 3), idle.size() == 1 ? "its" : "their")});
    if (run.activeParams && !run.settings.serving() &&
        std::ranges::none_of(run.operators, [](const Row& it) { return contains(it.type, "grouped_mm"); }))
        notices.push_back(
            {NoticeCode::Uncounted,
             "Its code multiplies every token by every expert. MACs and FLOPs count only the experts that "
             "each token is routed to, while memory and time are those of that code."});
    if (costs.hostTransfers > 0 && !run.scriptForecast()) { // a script's loop reads its loss too
        notices.push_back(
            {NoticeCode::HostReads,
             fmt::format("Values are read back to the host in {}. On a GPU each read waits for the device.",
                         layersThatCopyToHost(run))});
    }
}

Notice noGraphNotice(const Model& model) {
    if (model.kind == FileKind::Blueprint)
        return {NoticeCode::NoGraph, "Its layers come only once Python has built it.", Remedy::DryRun};
    if (model.kind == FileKind::PickledModule)
        return {
            NoticeCode::NoGraph,
            "A pickled module has no graph. FLOPs and time come only once Python has loaded it, which runs its code.",
            Remedy::Trust};
    return {NoticeCode::NoGraph,
            "A checkpoint has no graph, so FLOPs and time come only once Python has built its model.", Remedy::Run};
}

} // namespace

Notices noticesFor(const Run& run) {
    Notices notices = run.model ? run.model->notes : Notices();
    if (run.history && !run.history->ending.empty())
        notices.push_back({NoticeCode::EndedEarly, run.history->ending});
    if (run.history && run.history->growth)
        notices.push_back({NoticeCode::Growth, trendText(*run.history)});
    if (!run.execution) {
        if (run.model && run.model->needsPython())
            notices.push_back(noGraphNotice(*run.model));
        return notices;
    }
    const Row& whole = run.layers.at(topRow);
    if (const ScriptForecast* script = run.scriptForecast())
        std::ranges::move(scriptForecastNotices(run, *script), std::back_inserter(notices));
    addConditionNotices(run, run.execution->conditions, notices);
    addDeviceNotices(run, *run.execution, notices);
    if (const auto card = run.card(); card && run.forecast)
        addForecastNotices(run, *run.forecast, *card, notices);
    if (whole.costs && run.kind() != RunKind::Values)
        addCostNotices(run, *whole.costs, notices);
    if (run.scriptForecast())
        return notices;
    if (run.training())
        addTrainingNotices(run, notices);
    else if (run.execution->wasUnderLoad())
        notices.push_back({NoticeCode::NoisyTimes,
                           fmt::format("Other programs used {:.0f}% of the processors while it was timed, so its times "
                                       "may be too long. Close them and run again.",
                                       100 * run.execution->otherLoad.value_or(0))});
    else if (run.execution->latency && whole.time)
        addTimingNotices(*run.execution->latency, *whole.time, run.execution->clock, notices);
    return notices;
}

} // namespace layerscope
