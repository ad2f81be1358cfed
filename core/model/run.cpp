#include "core/model/run.h"

#include <array>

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

std::string_view familyName(Family family) {
    constexpr std::array names{"Convolution",   "Matrix product",      "Attention",    "Recurrent",
                               "Normalisation", "Pooling, resampling", "Element-wise", "Other"};
    return names.at(static_cast<std::size_t>(family));
}

std::string_view originName(Origin origin) {
    constexpr std::array names{"measured", "log"};
    return names.at(static_cast<std::size_t>(origin));
}

} // namespace layerscope
