// What a self-check has found out about one device.
#pragma once

#include "core/model/recording/operator_log.h"

#include <algorithm>

namespace layerscope {

enum class Verdict { Pass, Fail, Skip };

constexpr auto namesOf(Verdict /*verdict*/) {
    return std::to_array<EnumName>({{"pass"}, {"fail"}, {"skip"}});
}

struct Check {
    /// "counts", "timing", "peak" or "forecast".
    std::string kind;
    /// The sample's file name.
    std::string model;
    Verdict verdict = Verdict::Fail;
    /// The figures that were compared, or why none were.
    std::string detail;
};

struct SelfCheckResult {
    RunSettings asked;
    /// Of the first run on the device; unset if none got that far.
    std::optional<Conditions> conditions;
    std::vector<Check> checks;
    /// This Layerscope and the system that it runs on.
    std::string software;
    double seconds = 0;

    std::ptrdiff_t count(Verdict verdict) const { return std::ranges::count(checks, verdict, &Check::verdict); }
    /// A check that was skipped has not passed.
    bool passed() const { return !checks.empty() && count(Verdict::Pass) == std::ssize(checks); }
};

} // namespace layerscope
