// A comparison in words: what to call each run, what differed, and the headline figures.
#pragma once

#include "core/analysis/compare/comparison.h"
#include "core/report/tables/columns.h"
#include "core/report/tables/table.h"

namespace layerscope {

/// The name of each run, with its model where those differ, and with a mark on a forecast. No two are equal.
std::vector<std::string> runLabels(const Runs& runs);

struct Difference {
    /// "device", "input" and so on.
    std::string what;
    /// One for each run.
    std::vector<std::string> values;
};

std::vector<Difference> differences(const Runs& runs);

/// Sentences on layers that only some runs have, and on figures that are no measurement of a GPU.
std::vector<std::string> comparisonCaveats(const Comparison& comparison);
/// Those, and one on what differed.
std::vector<std::string> comparisonNotes(const Comparison& comparison);
/// Why this run has no speed-up, where it does other work than the baseline.
std::string mismatchNote(const Comparison& comparison, std::size_t index);

constexpr std::string_view speedupTitle = "Speed-up";

/// A row for each run. Columns that no run has are left out.
Table comparisonHeadlines(const Comparison& comparison);

/// The ratio of throughputs. Unset without a speed-up, and where a pass has as many samples in both runs.
std::optional<double> speedupPerSample(const Comparison& comparison, std::size_t run);
/// What to know beside a speed-up, such as "under load", or why there is none; "" for nothing.
std::string speedupWarning(const Comparison& comparison, const ComparedLayer& layer, std::size_t run);

/// For each run against the baseline: where one overtakes the other, or which is ahead throughout.
std::vector<std::string> sweepNotes(const Runs& runs);

/// Unset where the run lacks the layer or the figure.
std::optional<double> figureIn(const ComparedLayer& layer, const Column& cost, std::size_t run);
/// The change from the baseline. A layer that one of the two runs lacks counts as 0 in that run.
std::optional<double> changeIn(const ComparedLayer& layer, const Column& cost, std::size_t run);
/// By the baseline's figure.
void sortLargestFirst(std::vector<ComparedLayer>& layers, const Column& cost);

/// "2.10× ± 0.05" or "1.01×, within noise"; a dash if unset. After "±" comes half of the spread.
std::string speedupText(const std::optional<Speedup>& speedup);
/// "" for the sum of all layers, since the whole model's speed-up is that of its latency.
std::string layerSpeedupText(const ComparedLayer& layer, std::size_t run);
/// Its path, with a mark if it is a parent's own part.
std::string layerLabel(const ComparedLayer& layer);

} // namespace layerscope
