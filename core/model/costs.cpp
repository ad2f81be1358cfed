#include "core/model/costs.h"

#include <algorithm>

namespace layerscope {

Costs& Costs::operator+=(const Costs& other) {
    macs += other.macs;
    flops += other.flops;
    activations += other.activations;
    outputBytes += other.outputBytes;
    readBytes += other.readBytes;
    writtenBytes += other.writtenBytes;
    peakBytes = std::max(peakBytes, other.peakBytes);
    hostTransfers += other.hostTransfers;
    hostTransferBytes += other.hostTransferBytes;
    uncounted.insert(other.uncounted.begin(), other.uncounted.end());
    return *this;
}

} // namespace layerscope
