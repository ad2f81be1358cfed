// A check of values in words: its verdict, its culprits and its cure.
#pragma once

#include "core/model/run.h"
#include "core/report/formats/report.h"

namespace layerscope {

// Each of these takes a run that has `values`.

/// The verdict first.
Findings valueFindingsOf(const Run& run);
Headlines valueHeadlines(const Run& run);
/// The table of culprits, and the lines of the cure. Either may be missing.
Sections valueSections(const Run& run);
void addValues(Json& report, const Run& run);

/// "The top class is the same."; "" if it is unset.
std::string agreementText(const std::optional<Agreement>& agreement);
/// Unset for inputs of the user's.
std::optional<Finding> evidenceFinding(Evidence evidence, bool valuesHold);

/// To follow a sentence about the run: "Its values hold."
std::string shortValuesText(const ValueCheck& check);

} // namespace layerscope
