#include "core/analysis/forecast/script_forecast.h"

#include "core/base/units.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace layerscope {
namespace {

Notice scriptLeakNotice(const Run& run, const ScriptForecast& script) {
    const ScriptLoop& loop = script.loop;
    const bool hasLine = !loop.keeper.line.file.empty();
    const std::string cause = hasLine ? ", because of " + lineText(loop.keeper.line) : "";
    const std::string rate = bytesText(loop.leakBytesPerStep()) + " a step";
    const std::string cure =
        hasLine ? "Keep only numbers there, from .item(), or move the tensors to the host with .detach().cpu()."
                : "No line was seen to keep the tensors. Record the script to watch it for longer.";
    const auto training = run.settings.training();
    if (!training && script.runsOutAtStep && script.lasts) // results are often gathered on purpose
        return {NoticeCode::NoLeak,
                fmt::format("GPU memory grows by {}{}. The script ends before the card is full.", rate, cause)};
    if (!script.runsOutAtStep || script.lasts)
        return {NoticeCode::Leak,
                fmt::format("GPU memory leaks {}{}. {}{}", rate, cause,
                            script.runsOutAtStep ? "The script ends before the card is full. " : "", cure)};
    const std::int64_t step = *script.runsOutAtStep;
    const bool hasEpochs = training && training->epochs > 1 && training->steps > 0;
    const std::string when =
        hasEpochs ? "in epoch " + groupedText((step - 1) / training->steps + 1) : "at step " + groupedText(step);
    return {NoticeCode::Leak,
            fmt::format("It runs out of memory {}{}. It leaks {}{}. {}", when, cause, rate,
                        hasEpochs ? ", which fills the card at step " + groupedText(step) : "", cure)};
}

} // namespace

double withLoader(const ScriptLoop& loop, const Workload& workload, double gpuMilliseconds) {
    const double loading = 1000 * loop.loaderSeconds.value_or(0) * loop.accumulation;
    if (loop.loaderWorkers > 0)
        return std::max(gpuMilliseconds, loading);
    if (loop.readsValues)
        return gpuMilliseconds + loading;
    double launching = 0; // the host loads the next batch while the GPU works off what has been launched
    for (const Launch& launch : workload)
        launching += launch.hostMilliseconds * static_cast<double>(launch.repeats);
    return std::max(gpuMilliseconds, std::min(launching, gpuMilliseconds) + loading);
}

std::optional<std::int64_t> runsOutAt(const ScriptLoop& loop, std::int64_t marginBytes) {
    if (loop.leakBytesPerStep() < 1)
        return std::nullopt;
    const double further = std::floor(static_cast<double>(marginBytes) / loop.leakBytesPerStep());
    return std::max<std::int64_t>(1, loop.stepsRun + std::llround(further) + 1);
}

std::optional<std::int64_t> stepsOfJob(const ScriptLoop& loop, const std::optional<TrainSettings>& training) {
    if (!training)
        return loop.stepsPerEpoch ? std::optional(*loop.stepsPerEpoch * loop.epochs.value_or(1)) : loop.mostSteps;
    const std::int64_t all = std::int64_t{training->epochs} * training->steps;
    const bool endsInLastEpoch = loop.mostSteps > all - training->steps && loop.mostSteps < all;
    return all == 0 ? std::nullopt : endsInLastEpoch ? loop.mostSteps : all;
}

Notices scriptForecastNotices(const Run& run, const ScriptForecast& script) {
    const ScriptLoop& loop = script.loop;
    Notices notices;
    if (loop.leakBytesPerStep() > 0)
        notices.push_back(scriptLeakNotice(run, script));
    const double gpu = run.latency().value_or(Duration()).milliseconds +
                       script.laterPass.value_or(Duration()).milliseconds * (loop.passes - 1);
    if (const double step = script.stepMilliseconds.value_or(0); step - gpu > std::max(0.15 * step, 2.0))
        notices.push_back(
            {NoticeCode::Starved,
             fmt::format("The loader would starve the GPU. A step would take {}, of which the GPU works {}, since a "
                         "batch took {} to load here. Give the loader more workers, or each sample less work.",
                         timeText(step), timeText(gpu), timeText(1000 * loop.loaderSeconds.value_or(0)))});
    notices.insert(notices.end(), loop.notices.begin(), loop.notices.end());
    if (const auto training = run.settings.training();
        training && !loop.epochs && !loop.mostSteps && training->epochs == 1)
        notices.push_back(
            {NoticeCode::HowForecast, "Its loop does not show how many epochs it runs, so one is assumed."});
    if (loop.ranks > 1)
        notices.push_back({NoticeCode::HowForecast,
                           fmt::format("The figures are those of one of {} ranks, without the time that they take to "
                                       "communicate.",
                                       loop.ranks)});
    return notices;
}

} // namespace layerscope
