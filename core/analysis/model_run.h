// The Run of a model: tallies its weights, its operator log and its times for the roll-up.
#pragma once

#include "core/analysis/timing/schedule.h"
#include "core/model/run.h"

namespace layerscope {

/// What the file's index alone tells.
Run inspectionRun(std::shared_ptr<const Model> model);

/// A run that has started, and has counted nothing yet.
Run startedRun(std::shared_ptr<const Model> model, const Conditions& conditions);

/// The run of a recorded pass or training step. `timings` is null until the timed passes have ended.
Run profileRun(std::shared_ptr<const Model> model, const OperatorLog& operatorLog, const Timings* timings);

/// The same with forecast times. `schedule` is that of `workload`, which is that of the operator log.
Run scheduledRun(std::shared_ptr<const Model> model, const OperatorLog& operatorLog, const Workload& workload,
                 const Schedule& schedule);

} // namespace layerscope
