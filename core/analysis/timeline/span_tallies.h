// Tallies the spans of a timeline for the roll-up.
#pragma once

#include "core/model/run.h"

namespace layerscope {

/// For each layer of the timeline, its row in the run's tree: by its path, or by the run's match.
IndexedList<LayerIndex, RowIndex> rowsOfLayers(const Timeline& timeline, const Run& run);

/// Replaces the figures of the run's tree, and its other tables, with those of `range`. Times are those of kernels
/// where there are any, and else the self times of operators. Times, calls and costs are divided by `passes`; the
/// count and the summed time of kernels are not. A run that has its roof gets its shares of the peak anew.
void rollUpSpans(const Timeline& timeline, TimeRange range, int passes, Run& run);

/// The run with its tables limited to a range of its timeline.
Run excerptOf(Run run, const Timeline& timeline, TimeRange range);

} // namespace layerscope
