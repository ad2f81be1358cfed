// A tuning in words and tables: what helps, by how much, and at what error.
#pragma once

#include "core/model/run.h"
#include "core/report/formats/report.h"

namespace layerscope {

/// The verdict first.
Findings tuningFindings(const Tuning& tuning);
Headlines tuningHeadlines(const Tuning& tuning);

/// In the order in which they were tried, and then those that were skipped.
std::vector<TunedTrial> listedTrials(const Tuning& tuning);
Table trialsTable(const Tuning& tuning);
/// The layers at the first depth that has several, the largest gain first. Its heading says what it is of.
Section layerGainsSection(const Tuning& tuning);
Section tunedBatchesSection(const Tuning& tuning);

void addTuning(Json& report, const Tuning& tuning);

} // namespace layerscope
