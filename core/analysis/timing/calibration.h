// Makes a card of a real device, from the times of resources/calibration.pt on it.
#pragma once

#include "core/analysis/timing/product_kernels.h"
#include "core/model/run.h"

namespace layerscope {

struct TimedCase {
    Kernels kernels;
    double milliseconds = 0;
};

/// `onShapes` is the operator log of a dry run with the same settings, which has the kernels that a forecast would
/// assume.
std::vector<TimedCase> timedCases(const Run& measured, const OperatorLog& onShapes);

/// Fits its constants, starting from `general`. Without a datasheet, its best rates stand for one. Throws Error if too
/// few cases took long enough to tell.
Card calibrated(Card card, const CardTuning& general, std::vector<TimedCase> cases);

} // namespace layerscope
