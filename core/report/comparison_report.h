// The report of compared runs.
#pragma once

#include "core/report/kinds/kind.h"
#include "core/report/limits.h"

namespace layerscope {

struct ComparisonOptions {
    /// Of the table of layers; null for one that all runs have.
    const Column* cost = nullptr;
    std::vector<LimitCheck> limits;
};

/// The verdict first, and then the problems of each run and the layer that loses most.
Findings findingsOf(const Comparison& comparison, const ReportOptions& options);

Report comparisonReport(const std::shared_ptr<const Comparison>& comparison, const ReportOptions& options = {},
                        const ComparisonOptions& own = {});
/// The first run is the baseline.
Report comparisonReport(const Runs& runs, const ReportOptions& options = {});

} // namespace layerscope
