// The report of the devices of a machine.
#pragma once

#include "core/model/devices/device.h"
#include "core/report/formats/report.h"

namespace layerscope {

Report devicesReport(const DeviceList& list);

} // namespace layerscope
