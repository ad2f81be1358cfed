// Limits on how far a figure may move from the baseline's, for a check in CI.
#pragma once

#include "core/analysis/compare/comparison.h"
#include "core/report/formats/report.h"

namespace layerscope {

struct Limit {
    /// Of a run's JSON.
    std::string key;
    /// Below zero for a figure that may not fall further.
    double percent = 0;
    bool isOnFall = false;
};

/// From "flops=+5%". Throws Error.
Limit parseLimit(const std::string& text);

struct LimitCheck {
    Limit limit;
    std::string run;
    Unit unit = Unit::Number;
    double before = 0;
    double after = 0;
    bool isExceeded = false;
    /// A time is beyond it, but by no more than its noise.
    bool isWithinNoise = false;
};

/// One for each limit and each run but the baseline. Throws Error if a run lacks a figure.
std::vector<LimitCheck> checkLimits(const Comparison& comparison, const std::vector<Limit>& limits);

Table limitsTable(const std::vector<LimitCheck>& checks);
/// One for each limit that is exceeded, or else one that says that all hold.
Findings limitFindings(const std::vector<LimitCheck>& checks);

} // namespace layerscope
