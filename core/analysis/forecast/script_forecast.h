// What follows from a script's loop on one card: the pace of its loader, and when a leak fills the card.
#pragma once

#include "core/analysis/timing/workload.h"
#include "core/model/run.h"

namespace layerscope {

/// The time of a step once the loader is allowed for.
double withLoader(const ScriptLoop& loop, const Workload& workload, double gpuMilliseconds);

/// The first step that does not fit, counted from 1; unset if memory does not grow. `marginBytes` is what the steps
/// that were simulated leave of the card.
std::optional<std::int64_t> runsOutAt(const ScriptLoop& loop, std::int64_t marginBytes);

/// The steps of the whole job; unset if they are not known.
std::optional<std::int64_t> stepsOfJob(const ScriptLoop& loop, const std::optional<TrainSettings>& training);

/// For a run that is the forecast of a script.
Notices scriptForecastNotices(const Run& run, const ScriptForecast& script);

} // namespace layerscope
