// The few things that are most worth knowing of a run.
#pragma once

#include "core/report/kinds/kind.h"

namespace layerscope {

/// The most important first.
Findings findingsOf(const Run& run);
/// The same as a report has them, with their lines of source and with their remedies in words.
Findings findingsOf(const Run& run, const ReportOptions& options);

/// Only the problems, which are quick to find.
Findings problemsOf(const Run& run);

/// Whether a notice with this code is told as a finding, and so need not be shown beside the findings.
bool isFinding(NoticeCode code);

} // namespace layerscope
