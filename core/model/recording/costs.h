// What operators cost, apart from time.
#pragma once

#include "core/base/names.h"

#include <cstdint>
#include <set>
#include <string>

namespace layerscope {

/// The kind of work that an operator does.
enum class Family { Convolution, MatrixProduct, Attention, Recurrent, Normalisation, Pooling, ElementWise, Other };

constexpr auto namesOf(Family /*family*/) {
    return std::to_array<EnumName>({{"convolution", "Convolution"},
                                    {"matrix product", "Matrix product"},
                                    {"attention", "Attention"},
                                    {"recurrent", "Recurrent"},
                                    {"normalisation", "Normalisation"},
                                    {"pooling", "Pooling, resampling"},
                                    {"element-wise", "Element-wise"},
                                    {"other", "Other"}});
}

/// Figures that come from the operators that ran.
struct Costs {
    std::int64_t macs = 0;
    std::int64_t flops = 0;
    std::int64_t activations = 0;
    std::int64_t outputBytes = 0;
    std::int64_t readBytes = 0;
    std::int64_t writtenBytes = 0;
    /// A maximum, whereas the other fields are sums. 0 if no operator ran.
    std::int64_t peakBytes = 0;
    std::int64_t hostTransfers = 0;
    std::int64_t hostTransferBytes = 0;
    /// Operators with no cost rule, whose arithmetic is missing above.
    std::set<std::string> uncounted;
    /// Whether the activations, the bytes moved and the transfers are known. A profiler's trace does not have them.
    bool hasTraffic = true;
    /// Whether the MACs and FLOPs are.
    bool hasArithmetic = true;

    /// These throw Error where a figure would overflow.
    Costs& operator+=(const Costs& other);
    Costs repeated(std::int64_t times) const;
};

} // namespace layerscope
