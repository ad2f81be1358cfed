#include "core/analysis/roll_up/tally.h"

#include "core/model/tensors/counting.h"

#include <algorithm>

namespace layerscope {
namespace {

void addBackward(Tally& tally, std::int64_t macs, std::int64_t flops) {
    tally.backwardMacs = checkedSum(tally.backwardMacs, macs);
    tally.backwardFlops = checkedSum(tally.backwardFlops, flops);
    checkedSum(tally.costs.flops, tally.backwardFlops); // a step's rate is made from both
}

} // namespace

void TimeTally::addPasses(const std::vector<double>& more) {
    ofPasses.resize(std::max(ofPasses.size(), more.size()));
    std::transform(more.begin(), more.end(), ofPasses.begin(), ofPasses.begin(), std::plus());
}

TimeTally& TimeTally::operator+=(const TimeTally& other) {
    milliseconds += other.milliseconds;
    addPasses(other.ofPasses);
    nanoseconds += other.nanoseconds;
    estimate += other.estimate;
    return *this;
}

Family Tally::family() const {
    const auto* most = std::max_element(flopsByFamily.begin(), flopsByFamily.end());
    return *most > 0 ? static_cast<Family>(most - flopsByFamily.begin()) : Family::Other;
}

void Tally::addCosts(const Costs& more, Family kind, Phase phase) {
    const bool isBackward = phase == Phase::Backward;
    if (isBackward)
        costs += {.peakBytes = more.peakBytes, .uncounted = more.uncounted};
    else
        costs += more;
    addBackward(*this, isBackward ? more.macs : 0, isBackward ? more.flops : 0);
    flopsByFamily.at(static_cast<std::size_t>(kind)) += more.flops;
}

Tally& Tally::operator+=(const Tally& other) {
    sizes += other.sizes;
    costs += other.costs;
    addBackward(*this, other.backwardMacs, other.backwardFlops);
    savedBytes = checkedSum(savedBytes, other.savedBytes);
    calls += other.calls;
    kernels += other.kernels;
    forward += other.forward;
    backward += other.backward;
    flopsDone += other.flopsDone;
    std::transform(other.flopsByFamily.begin(), other.flopsByFamily.end(), flopsByFamily.begin(), flopsByFamily.begin(),
                   std::plus());
    if (other.heaviest && isLighterThan(other.heaviest->costs))
        heaviest = other.heaviest;
    return *this;
}

} // namespace layerscope
