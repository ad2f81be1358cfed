// Runs and devices as JSON. The keys are a contract, which docs/command-line.md lists.
#pragma once

#include "core/model/run.h"

namespace layerscope {

std::string runJson(const Run& run, const Wording& wording);
std::string devicesJson(const DeviceList& list);

} // namespace layerscope
