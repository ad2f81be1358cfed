// What has changed between two models: their costs, their layers and their weights.
#pragma once

#include "core/analysis/compare/comparison.h"
#include "core/report/formats/report.h"
#include "core/report/tables/columns.h"

namespace layerscope {

/// Time if all the runs have it, else FLOPs if they all have those, else parameters.
const Column& sharedCostOf(const Runs& runs);

/// "+12%", "−0.4%".
std::string percentChangeText(double before, double after);

/// The outermost layers that only one of the two has, and those whose own weights have other shapes.
struct LayerChanges {
    std::vector<std::string> added;
    std::vector<std::string> removed;
    std::vector<std::string> reshaped;
};

LayerChanges layerChangesOf(const Comparison& comparison, std::size_t run);

/// "FLOPs +12%, all in blocks.3, which is new." Unset if FLOPs and parameters are the same or unknown.
std::optional<Finding> costChangeOf(const Comparison& comparison, std::size_t run);
/// Unset if it has the baseline's layers.
std::optional<Finding> layerChangeOf(const Comparison& comparison, std::size_t run);
/// Unset if the weights have not been compared.
std::optional<Finding> weightChangeOf(const Comparison& comparison, std::size_t run);

/// The furthest first. It has no rows if the weights have not been compared, or are the same.
Table weightMovesTable(const Comparison& comparison, std::size_t run);

} // namespace layerscope
