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

/// `store` gets each stage of a training run that has a new epoch. The outcome has no run if none is worth reporting.
Outcome carryOut(const Order& order, const JobOptions& options,
                 const std::function<void(const std::shared_ptr<const Run>&)>& store);

/// Throws Error.
DeviceList findDevices(const JobOptions& options);

} // namespace layerscope::cli
