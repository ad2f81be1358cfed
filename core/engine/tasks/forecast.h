// The forecast task: simulates the plan that was asked for, and then whichever others analysis asks for.
#pragma once

#include "core/protocol/messages.h"

namespace layerscope {

/// Sends the OperatorLog of one step, the PlanLimits and the first Simulation. Then it sends a Simulation of each plan
/// that `nextPlan` gives, until that gives none. Throws as profile() does.
void forecast(const std::string& file, const RunSettings& settings, const Send& send,
              const std::function<std::optional<Plan>()>& nextPlan);

} // namespace layerscope
