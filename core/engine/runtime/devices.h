// Finds devices and waits for them, through LibTorch's device-neutral API.
#pragma once

#include "core/model/devices/device.h"
#include "core/model/tensors/dtype.h"

#include <ATen/core/Tensor.h>

#include <functional>

namespace layerscope {

/// The CPU first. Where no GPU can be used, the list has an unavailable one that says why.
DeviceList listDevices();

/// Makes the device with this id ("cpu", "cuda", "cuda:1") the current one. Throws Error if it cannot be used.
Device selectDevice(const std::string& id);

/// Returns when the device has finished all the work given to it.
/// Those of the CPU and of this device alone, since at::manual_seed starts CUDA on every card.
void seedGenerators(c10::Device device);

void synchronize(c10::Device device);

/// The milliseconds from an idle device until it has finished what `work` gives it.
double timeOnDevice(c10::Device device, const std::function<void()>& work);

/// The only place in the engine that copies a tensor to the host.
at::Tensor copyToHost(const at::Tensor& tensor);

/// Prepares the device for work in `precision`. On a CPU with no instructions for that precision, switches off oneDNN,
/// which would refuse some operators, and sets the device's advice to say why the run is slow.
Device preparedFor(Device device, DType precision);

} // namespace layerscope
