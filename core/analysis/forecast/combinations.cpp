// The sets of changes that might make a training step fit. Rough sizes choose them, and simulations then decide.
#include "core/analysis/forecast/changes.h"
#include "core/model/layers/input_binding.h"

#include <fmt/format.h>

namespace layerscope {
namespace {

/// A way to hold the weights, their gradients and the optimizer's state.
struct Holding {
    Change change;
    double keptBytes = 0;
    double gradientBytes = 0;
};

double bytesInRole(const OperatorLog& step, Lifetime::Role role) {
    double bytes = 0;
    for (const Lifetime& lifetime : step.lifetimes)
        bytes += lifetime.role == role ? static_cast<double>(lifetime.bytes) : 0;
    return bytes;
}

/// The first is the plan's own.
std::vector<Holding> holdingsFor(const Plan& plan, const PlanLimits& limits, const Shortage& shortage) {
    const TrainSettings& training = plan.training.value();
    const Conditions& conditions = shortage.step.conditions;
    const double weights = bytesInRole(shortage.step, Lifetime::Role::Weight);
    const double gradients = bytesInRole(shortage.step, Lifetime::Role::Gradient);
    const double state = bytesInRole(shortage.step, Lifetime::Role::OptimizerState);
    const auto width = static_cast<double>(elementBytes(conditions.precision));
    std::vector<Holding> holdings;
    const auto add = [&](std::string name, double kept, double gradientBytes) -> Plan& {
        return holdings.emplace_back(Holding{{std::move(name), plan}, kept, gradientBytes}).change.plan;
    };
    const bool hasTemporary = training.optimizer == Optimizer::Adam || training.optimizer == Optimizer::AdamW;
    add("", weights + state, hasTemporary ? 2 * gradients : gradients);
    if (width == 4 && training.mixedPrecision == MixedPrecision::Off)
        add("fp16 autocast", weights + state, holdings[0].gradientBytes).training->mixedPrecision =
            MixedPrecision::Float16;
    // Where the weights are a small part, other ways to hold them change little.
    if (weights + state + 2 * gradients < static_cast<double>(shortage.budget) / 4)
        return holdings;
    if (hasTemporary && !training.lora) {
        add("fused AdamW", weights + state, gradients).training->optimizer = Optimizer::FusedAdamW;
        add("8-bit AdamW", weights + state / width, gradients).training->optimizer = Optimizer::AdamW8Bit;
    }
    const bool adaptable = limits.adaptable && training.frozen.empty() && tokensOf(conditions.inputs);
    if (adaptable && !training.lora)
        add("LoRA", weights, 0).training->lora = Lora();
    if (adaptable && plan.quantization == Quantization::None) {
        Plan& quantized = add(training.lora ? "nf4" : "LoRA, nf4", weights / width / 2, 0);
        quantized.training->lora = training.lora.value_or(Lora());
        quantized.quantization = Quantization::Nf4;
    }
    const int before = training.sharding == Sharding::Fsdp ? training.gpus : 1;
    const double all = (weights + state + holdings[0].gradientBytes) * before;
    int gpus = std::max(2 * before, training.gpus);
    while (all / gpus > 0.6 * static_cast<double>(shortage.budget) && gpus < 1024)
        gpus *= 2;
    Plan& sharded =
        add(fmt::format("FSDP on {} GPUs", gpus), (weights + state) * before / gpus, gradients * before / gpus);
    sharded.training->gpus = gpus;
    sharded.training->sharding = Sharding::Fsdp;
    return holdings;
}

/// Up to the end of the loss's backward pass, in the first microbatch.
double peakBeforeGradients(const OperatorLog& step) {
    std::int64_t peak = 0;
    for (const Operation& operation : step.operations) {
        if (operation.phase != Phase::Forward && operation.call)
            break;
        peak = std::max(peak, operation.peakBytes);
    }
    return static_cast<double>(peak);
}

Change extended(Change change, const std::string& more) {
    change.name += (change.name.empty() ? "" : ", ") + more;
    return change;
}

} // namespace

std::vector<std::vector<Change>> combinationsFor(const Plan& plan, const PlanLimits& limits, const Shortage& shortage) {
    const std::vector<Holding> holdings = holdingsFor(plan, limits, shortage);
    const auto budget = static_cast<double>(shortage.budget);
    const std::int64_t chunk = std::min(plan.microbatch.value_or(plan.batch), plan.batch);

    std::vector<std::vector<Change>> lists;
    for (const Holding& holding : holdings) {
        std::vector<Change>& list = lists.emplace_back();
        const double room = budget - holding.keptBytes;
        for (const bool recomputes : {false, true}) {
            if (holding.gradientBytes > room || (recomputes && plan.training.value().recompute))
                continue;
            Change change = recomputes ? extended(holding.change, "checkpointing") : holding.change;
            change.plan.training.value().recompute |= recomputes;
            const double activations =
                peakBeforeGradients(recomputes ? shortage.recomputedStep : shortage.step) - holdings[0].keptBytes;
            if (0.5 * activations < room && !change.name.empty())
                list.push_back(change);
            const auto share = [&](std::int64_t size) {
                return activations * static_cast<double>(size) / static_cast<double>(chunk);
            };
            std::int64_t size = chunk / 2;
            while (size > 1 && share(size) > 0.85 * (room - holding.gradientBytes))
                size /= 2;
            // The estimate may be too low, so half of that size is tried next.
            for (int tries = 0; shortage.canSplit && tries < 2 && size >= 1 && 0.5 * share(size) < room;
                 ++tries, size /= 2) {
                Change& split = list.emplace_back(extended(change, fmt::format("microbatches of {}", size)));
                split.plan.microbatch = size;
                split.resizes = true;
            }
        }
    }
    return lists;
}

} // namespace layerscope
