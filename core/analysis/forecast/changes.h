// The changes to a plan that might save memory, with their names.
#pragma once

#include "core/model/recording/recording.h"

namespace layerscope {

struct Change {
    std::string name;
    Plan plan;
    /// It runs the graph at another batch size.
    bool resizes = false;
};

/// One change each.
std::vector<Change> changesTo(const Plan& plan, const PlanLimits& limits);

/// What is known of a training step that does not fit.
struct Shortage {
    const OperatorLog& step;
    /// The same with activation checkpointing.
    const OperatorLog& recomputedStep;
    std::int64_t budget = 0;
    bool canSplit = false;
};

/// Each list has one way to hold the weights and their state, with ever more that saves activations. Plans that clearly
/// cannot fit are left out, since each takes a simulation.
std::vector<std::vector<Change>> combinationsFor(const Plan& plan, const PlanLimits& limits, const Shortage& shortage);

} // namespace layerscope
