// Which runs to make for a comparison of devices, precisions or batch sizes.
#pragma once

#include "core/workspace/queue/order.h"

namespace layerscope {

/// The baseline first.
using Orders = std::vector<Order>;

/// This machine's CPU, and the chosen device or card, or else the first accelerator. With none of those it is a
/// forecast for the card that was last used.
Orders planDevices(const Order& base, const DeviceList& devices);

/// float32, and the chosen precision or else the device's usual one of 16 bits.
Orders planPrecisions(const Order& base);

/// Sweeps of those compared runs that can be repeated here; with none, of the CPU and any accelerator. Throws Error
/// for a model that takes only one batch size.
Orders planSweep(const Order& base, const std::vector<const Entry*>& compared, const DeviceList& devices,
                 const std::vector<int>& batchSizes);

/// The check of values for a comparison whose last run really computes, and does so otherwise than the first.
std::optional<Order> planValueCheck(const Orders& orders);

/// Lets the timed runs take turns, so that a change in the machine's load affects them alike. They are then in memory
/// together, so this leaves out large models and a second run on one GPU, and runs on a host, which share no load.
void interleave(Orders& orders);

} // namespace layerscope
