// The result of a command in the format that the options ask for.
#pragma once

#include "app/cli/options.h"
#include "core/report/formats/report.h"

namespace layerscope::cli {

std::string formatted(const Report& report, const Options& options);

/// Throws Error if the run lacks the rows that were asked for.
std::string runOutput(const std::shared_ptr<const Run>& run, const Options& options);
std::string comparisonOutput(const Runs& runs, const Options& options);

/// Whether runOutput() has the run's notices in it, so that they need not be printed beside it.
bool outputHasNotices(const Run& run, const Options& options);

} // namespace layerscope::cli
