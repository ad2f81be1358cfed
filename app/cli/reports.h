// The result of a command in the format that the options ask for.
#pragma once

#include "app/cli/options.h"
#include "core/report/formats/report.h"

namespace layerscope::cli {

std::string formatted(const Report& report, const Options& options);

/// Throws Error if the run lacks the rows that were asked for.
std::string runOutput(const std::shared_ptr<const Run>& run, const Options& options);
std::string comparisonOutput(const std::shared_ptr<const Comparison>& comparison, const std::vector<LimitCheck>& limits,
                             const Options& options);

/// Whether runOutput() has this notice in it, so that it need not be printed beside it.
bool outputHasNotice(const Run& run, const Notice& notice, const Options& options);

} // namespace layerscope::cli
