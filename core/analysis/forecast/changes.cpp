#include "core/analysis/forecast/changes.h"

#include "core/base/text.h"

namespace layerscope {
namespace {

std::vector<std::string> allButTheLastLayer(std::vector<std::string> parameters) {
    const std::string last = parameters.empty() ? "" : std::string(parentPath(parameters.back()));
    std::erase_if(parameters, [&](const std::string& name) { return parentPath(name) == last; });
    return parameters;
}

void addTrainingChanges(const Plan& plan, const TrainSettings& training, const PlanLimits& limits,
                        std::vector<Change>& changes) {
    const auto add = [&](const char* name) -> TrainSettings& {
        return changes.emplace_back(Change{name, plan}).plan.training.emplace(training);
    };
    const bool mixed = training.mixedPrecision != MixedPrecision::Off;
    // Every card has float16, so this simulation serves them all.
    add(mixed ? "No mixed precision" : "Mixed precision").mixedPrecision =
        mixed ? MixedPrecision::Off : MixedPrecision::Float16;
    // Adam and AdamW take the same memory.
    const Optimizer present = training.optimizer == Optimizer::Adam ? Optimizer::AdamW : training.optimizer;
    for (const auto& [name, optimizer] : {std::pair{"AdamW", Optimizer::AdamW},
                                          {"SGD with momentum", Optimizer::Momentum},
                                          {"Plain SGD", Optimizer::Sgd}}) {
        if (optimizer != present)
            add(name).optimizer = optimizer;
    }
    add(training.recompute ? "No checkpointing" : "Checkpointing").recompute = !training.recompute;
    if (auto frozen = allButTheLastLayer(limits.parameters); !frozen.empty() && !training.lora)
        add("All but the last layer frozen").frozen = std::move(frozen);
    if (!training.frozen.empty())
        add("Nothing frozen").frozen.clear();
}

} // namespace

std::vector<Change> changesTo(const Plan& plan, const PlanLimits& limits) {
    std::vector<Change> changes;
    if (plan.training)
        addTrainingChanges(plan, *plan.training, limits, changes);
    const std::int64_t chunk = std::min(plan.microbatch.value_or(plan.batch), plan.batch);
    for (const std::int64_t parts : {2, 4}) {
        if (chunk >= parts)
            changes.emplace_back(Change{"Microbatches of " + std::to_string(chunk / parts), plan, true})
                .plan.microbatch = chunk / parts;
    }
    return changes;
}

} // namespace layerscope
