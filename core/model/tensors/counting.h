// Sums and products of operations and bytes that refuse to overflow.
#pragma once

#include "core/base/error.h"

#include <cstdint>

namespace layerscope {

[[noreturn]] inline void rejectCount() {
    throw Error(
        "Its FLOPs or bytes come to more than 9.2e18 (64 bits), which is the most that Layerscope counts. Choose "
        "a smaller batch, shorter inputs or less accumulation.");
}

/// Throws Error if it does not fit.
std::int64_t checkedSum(std::int64_t sum, auto... terms) {
    if ((__builtin_add_overflow(sum, terms, &sum) || ...))
        rejectCount();
    return sum;
}

/// Throws Error if it does not fit.
std::int64_t checkedProduct(std::int64_t product, auto... factors) {
    if ((__builtin_mul_overflow(product, factors, &product) || ...))
        rejectCount();
    return product;
}

} // namespace layerscope
