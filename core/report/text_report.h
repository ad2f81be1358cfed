// Runs and devices as aligned text for a terminal.
#pragma once

#include "core/report/columns.h"

namespace layerscope {

/// The run's name, conditions and headlines.
std::string headingText(const Run& run);

/// The headlines, then the rows down to `deepest`.
std::string runText(const Run& run, Grouping grouping, int deepest, const Wording& wording);
/// The headlines, the epochs, what each series measures, and what a training step has in memory at its peak.
std::string historyText(const Run& run);
std::string devicesText(const DeviceList& list);

} // namespace layerscope
