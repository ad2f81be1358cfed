// Waits for the jobs of the command line, shows their progress, and stops them on a signal.
#pragma once

#include "app/cli/options.h"
#include "core/workspace/order.h"

namespace layerscope::cli {

/// A run may be worth reporting although it failed: training keeps its finished epochs.
struct Outcome {
    std::shared_ptr<const Run> run;
    std::optional<Notice> failure;
};

/// Gets each stage of a run. If it throws Error, the run ends with that.
using StageHandler = std::function<void(const std::shared_ptr<const Run>&)>;

/// The outcome has no run if none is worth reporting.
Outcome carryOut(const Order& order, const JobOptions& options, const StageHandler& handle);

/// Throws Error.
DeviceList findDevices(const JobOptions& options);

} // namespace layerscope::cli
