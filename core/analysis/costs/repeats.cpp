#include "core/analysis/costs/repeats.h"

#include "core/model/layers/input_binding.h"

#include <algorithm>

namespace layerscope {
namespace {

/// The forward and backward pass of one microbatch.
struct TracedMicrobatch {
    /// Of what its forward pass puts out, which tells a short microbatch from a full one.
    double elements = 0;
    std::int64_t repeats = 1;
};

/// The last traced one of each size stands for those of its size that were left out.
void shareOut(std::vector<TracedMicrobatch>& traced, const Conditions& conditions) {
    const std::int64_t batch = std::max<std::int64_t>(1, batchSizeOf(conditions.inputs));
    const std::int64_t size = std::clamp<std::int64_t>(conditions.microbatch.value_or(batch), 1, batch);
    const std::int64_t batches = conditions.training.value().settings.accumulation;
    const double largest = std::ranges::max(traced, {}, &TracedMicrobatch::elements).elements;
    const bool hasShort = batch % size != 0;
    for (const bool ofShort : {false, true}) {
        const auto isOfSize = [&](const TracedMicrobatch& it) {
            return ofShort == (hasShort && it.elements < largest);
        };
        const std::int64_t all = batches * (ofShort ? 1 : batch / size);
        if (const auto last = std::find_if(traced.rbegin(), traced.rend(), isOfSize); last != traced.rend())
            last->repeats += std::max<std::int64_t>(0, all - std::ranges::count_if(traced, isOfSize));
    }
}

} // namespace

std::vector<std::int64_t> operationRepeats(const OperatorLog& operatorLog) {
    std::vector<std::int64_t> repeats(operatorLog.operations.size(), 1);
    if (!operatorLog.conditions.training)
        return repeats;
    std::vector<TracedMicrobatch> traced(1);
    std::vector<std::size_t> places;
    places.reserve(repeats.size());
    Phase phase = Phase::Forward;
    for (const Operation& operation : operatorLog.operations) {
        if (operation.depth == 0 && std::exchange(phase, operation.phase) == Phase::Backward && phase == Phase::Forward)
            traced.emplace_back();
        if (operation.depth == 0 && phase == Phase::Forward && operation.call && !operation.outputs.empty())
            traced.back().elements += static_cast<double>(operation.outputs[0].spec.elements());
        places.push_back(traced.size() - 1);
    }
    shareOut(traced, operatorLog.conditions);
    for (std::size_t i = 0; i < repeats.size(); ++i)
        repeats[i] = operatorLog.operations[i].phase == Phase::Optimizer ? 1 : traced[places[i]].repeats;
    return repeats;
}

IndexedList<CallIndex, std::int64_t> callRepeats(const OperatorLog& operatorLog,
                                                 const std::vector<std::int64_t>& ofOperations) {
    IndexedList<CallIndex, std::int64_t> repeats(operatorLog.calls.size());
    for (std::size_t i = 0; i < ofOperations.size(); ++i) {
        for (CallIndex call = operatorLog.operations[i].call; call && repeats.at(call) == 0;
             call = operatorLog.calls[call].caller)
            repeats[call] = ofOperations[i];
    }
    // A call without operations goes with its caller, or with the call before it if the whole model made it.
    for (std::size_t call = 0; call < repeats.size(); ++call) {
        const CallIndex caller = operatorLog.calls[call].caller;
        if (repeats[call] == 0)
            repeats[call] = call == 0 ? 1 : caller && caller != topCall ? repeats.at(caller) : repeats[call - 1];
    }
    return repeats;
}

} // namespace layerscope
