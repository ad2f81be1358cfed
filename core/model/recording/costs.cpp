#include "core/model/recording/costs.h"

#include "core/model/tensors/counting.h"

#include <algorithm>
#include <array>

namespace layerscope {
namespace {

constexpr std::array summedCosts{
    &Costs::macs,      &Costs::flops,        &Costs::activations,   &Costs::outputBytes,
    &Costs::readBytes, &Costs::writtenBytes, &Costs::hostTransfers, &Costs::hostTransferBytes};

} // namespace

Costs& Costs::operator+=(const Costs& other) {
    for (const auto figure : summedCosts)
        this->*figure = checkedSum(this->*figure, other.*figure);
    peakBytes = std::max(peakBytes, other.peakBytes);
    uncounted.insert(other.uncounted.begin(), other.uncounted.end());
    return *this;
}

Costs Costs::repeated(std::int64_t times) const {
    Costs all = *this;
    for (const auto figure : summedCosts)
        all.*figure = checkedProduct(all.*figure, times);
    return all;
}

} // namespace layerscope
