#include "core/analysis/memory/step_memory.h"

#include <algorithm>

namespace layerscope {
namespace {

using Role = Lifetime::Role;
using Part = std::int64_t StepMoment::*;

/// For each forward moment, the index of the next backward moment; -1 for all other moments.
std::vector<std::int64_t> nextBackward(const std::vector<StepMoment>& moments) {
    std::vector<std::int64_t> next(moments.size(), -1);
    std::int64_t seen = -1;
    for (auto i = std::ssize(moments); i-- > 0;) {
        if (moments[i].phase == Phase::Backward)
            seen = i;
        else if (moments[i].phase == Phase::Forward)
            next[i] = seen;
    }
    return next;
}

Part partFor(Role role) {
    return role == Role::Weight           ? &StepMoment::weights
           : role == Role::Gradient       ? &StepMoment::gradients
           : role == Role::OptimizerState ? &StepMoment::optimizerState
                                          : &StepMoment::savedActivations;
}

/// On the CPU an optimizer runs several operators for each parameter, which would take half of a chart.
void condenseOptimizers(std::vector<StepMoment>& moments) {
    const auto isOptimizer = [](const StepMoment& it) { return it.phase == Phase::Optimizer; };
    const auto others = std::ssize(moments) - std::count_if(moments.begin(), moments.end(), isOptimizer);
    std::vector<StepMoment> condensed;
    for (auto next = moments.begin(); next != moments.end();) { // a script's step may have several optimizers
        const auto first = std::find_if(next, moments.end(), isOptimizer);
        condensed.insert(condensed.end(), next, first);
        next = std::find_if_not(first, moments.end(), isOptimizer);
        const auto count = next - first;
        const auto kept = std::min(count, std::max<std::ptrdiff_t>(4, others / 6));
        for (std::ptrdiff_t i = 0; i < kept; ++i)
            condensed.push_back(*peakOf({first + i * count / kept, first + (i + 1) * count / kept}));
    }
    moments = std::move(condensed);
}

} // namespace

StepMemory stepMemory(const OperatorLog& operatorLog, const IndexedList<CallIndex, RowIndex>& rows) {
    if (operatorLog.lifetimes.empty())
        return {};
    StepMemory step{.savedBytesByCall = IndexedList<CallIndex, std::int64_t>(operatorLog.calls.size())};
    auto& moments = step.moments;
    std::vector<std::int64_t> peaks;
    std::vector<CallIndex> calls;
    for (const auto& operation : operatorLog.operations) {
        if (operation.depth == 0) {
            moments.push_back({.phase = operation.phase,
                               .layer = operation.call ? rows.at(operation.call) : RowIndex(),
                               .operatorName = operation.name});
            peaks.push_back(operation.peakBytes);
            calls.push_back(operation.call);
        }
    }
    const auto backward = nextBackward(moments);
    // A checkpoint may free its input between two layers' gradients. It then counts for the last that ran.
    const auto checkpointFor = [&](std::int64_t born, std::int64_t end) {
        const bool recomputed = operatorLog.conditions.training && operatorLog.conditions.training->recomputed;
        std::int64_t last = end - 1;
        while (recomputed && last > backward[born] && !calls[last])
            --last;
        return recomputed && calls[born] && moments[end - 1].phase == Phase::Backward ? calls[last] : CallIndex();
    };

    // First the change at each moment, then the running sum.
    for (const auto& lifetime : operatorLog.lifetimes) {
        const std::int64_t end = lifetime.died < 0 ? std::ssize(moments) : std::min(lifetime.died, std::ssize(moments));
        if (lifetime.born >= end)
            continue;
        if (lifetime.role == Role::Other) {
            if (backward[lifetime.born] < 0 || end <= backward[lifetime.born])
                continue;
            if (const CallIndex call = lifetime.freedIn ? lifetime.freedIn : checkpointFor(lifetime.born, end))
                step.savedBytesByCall.at(call) += lifetime.bytes;
        }
        moments[lifetime.born].*partFor(lifetime.role) += lifetime.bytes;
        if (end < std::ssize(moments))
            moments[end].*partFor(lifetime.role) -= lifetime.bytes;
    }
    for (std::size_t i = 1; i < moments.size(); ++i) {
        for (const auto& part : memoryParts())
            moments[i].*part.bytes += moments[i - 1].*part.bytes;
    }
    for (std::size_t i = 0; i < moments.size(); ++i)
        moments[i].temporaries = std::max<std::int64_t>(0, peaks[i] - moments[i].total());
    condenseOptimizers(moments);
    return step;
}

} // namespace layerscope
