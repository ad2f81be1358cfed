// Says why a PyTorch for CUDA cannot use a driver or a card.
#pragma once

#include "core/model/devices/device.h"

#include <string_view>

namespace layerscope {

/// From what torch.__config__.show() prints, and CUDA's version as a number: 13000 for 13.0.
CudaBuild cudaBuildOf(std::string_view configuration, long version);

/// The row that stands for the cards of a driver that is too old for the build; unset if it is new enough.
/// `driverVersion` is the latest CUDA that the driver runs, as a number.
std::optional<Device> tooOldDriver(const CudaBuild& build, int driverVersion);

/// Marks as unavailable the cards that the list's build has no kernels for.
void markCardsWithoutKernels(DeviceList& list);

} // namespace layerscope
