#include "core/engine/tasks/forecast.h"

#include "core/base/error.h"
#include "core/engine/runtime/task_failure.h"
#include "core/engine/tasks/dry_run.h"
#include "core/engine/training/simulation.h"
#include "core/model/layers/fine_tuning.h"
#include "core/model/layers/input_binding.h"
#include "core/model/layers/size_limits.h"

namespace layerscope {
namespace {

/// Why the graph does not take this batch size; unset if it does.
std::optional<std::string> refusalOfBatch(const LoadedModel& loaded, std::int64_t batch) {
    try {
        bindInputs(loaded.model(), loaded.operatorLog.conditions.inputs, batch);
        return std::nullopt;
    } catch (const Error& error) {
        return loaded.model().signature.fixedBecause.empty() ? error.what() : fixedSizeAdvice(loaded.model());
    }
}

/// 0 unless the graph was exported for any length.
std::int64_t largestTokensOf(const LoadedModel& loaded) {
    const Signature& signature = loaded.model().signature;
    const auto length =
        std::find_if(signature.dynamicSizes.begin(), signature.dynamicSizes.end(), [&](const DynamicSize& it) {
            return it.dimension == 1 && it.scale == 1 && it.offset == 0 && tokensOf({signature.inputs[it.input]});
        });
    constexpr std::int64_t farBeyondAny = 1 << 24;
    if (length == signature.dynamicSizes.end())
        return 0;
    std::int64_t largest = std::min(length->max, farBeyondAny);
    for (const std::int64_t positions : {signature.longestText, learntPositions(loaded.operatorLog)})
        largest = positions > 0 ? std::min(largest, positions) : largest;
    return largest;
}

PlanLimits limitsOf(const LoadedModel& loaded, std::int64_t batch) {
    PlanLimits limits{.largestBatch = batch};
    // An export may have bounded its batch size.
    for (std::int64_t refused = std::max<std::int64_t>(batch, 1 << 24) + 1; refused - limits.largestBatch > 1;) {
        const std::int64_t middle = (limits.largestBatch + refused) / 2;
        (refusalOfBatch(loaded, middle) ? refused : limits.largestBatch) = middle;
    }
    if (limits.largestBatch == batch)
        limits.fixedBecause = refusalOfBatch(loaded, batch > 1 ? batch - 1 : 2).value_or("");
    for (const auto& [name, parameter] : loaded.program().parameters())
        limits.parameters.push_back(name);
    limits.largestTokens = largestTokensOf(loaded);
    limits.adaptable = loaded.model().kind == FileKind::ExportedProgram && !innerLinearLayers(loaded.model()).empty();
    return limits;
}

/// If the model cannot run with this plan, the Simulation records the failure and the task goes on.
Simulation tryPlan(LoadedModel& loaded, const Plan& plan) {
    try {
        Simulation simulation{plan};
        simulation.events = simulate(loaded, plan, plan.traced ? &simulation.operatorLog.emplace() : nullptr);
        if (simulation.operatorLog)
            simulation.operatorLog->lifetimes.clear();
        return simulation;
    } catch (const std::exception&) {
        const Failure failure = currentFailure();
        return {.plan = plan,
                .failure = failure.notice.text.empty() ? "it ran out of memory" : failure.notice.text,
                .refused = failure.kind == FailureKind::Explained};
    }
}

} // namespace

void forecast(const std::string& file, const RunSettings& settings, const Send& send,
              const std::function<std::optional<Plan>()>& nextPlan) {
    onShapesAlone(file, settings, send, [&](LoadedModel& loaded) {
        checkTextLength(tokensOf(loaded.operatorLog.conditions.inputs).value_or(0),
                        loaded.model().signature.longestText);
        send(Progress{"Simulating a few steps"});
        const Plan asked{.batch = batchSizeOf(loaded.operatorLog.conditions.inputs),
                         .microbatch = settings.microbatch,
                         .training = settings.training(),
                         .quantization = settings.quantization};
        OperatorLog operatorLog;
        Simulation first{asked, simulate(loaded, asked, &operatorLog)};
        send(std::move(operatorLog));
        send(limitsOf(loaded, asked.batch));
        send(std::move(first));
        while (const auto plan = nextPlan())
            send(tryPlan(loaded, *plan));
    });
}

} // namespace layerscope
