#include "core/engine/runtime/devices.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/platform/machine.h"

#include <ATen/Context.h>
#include <ATen/DeviceAccelerator.h>
#include <ATen/Parallel.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/detail/CUDAHooksInterface.h>
#include <torch/version.h>

#include <chrono>

namespace layerscope {
namespace {

Device cpu() {
    return {.id = "cpu", .name = processorName(), .memoryBytes = totalMemoryBytes()};
}

Device accelerator(c10::Device where) {
    Device device{.id = where.str(),
                  .name = where.str(),
                  .kind = where.is_privateuseone() ? DeviceKind::PlugIn : DeviceKind::Gpu};
    if (const auto card = where.is_cuda() ? nvidiaCard(where.index()) : std::nullopt) {
        device.name = card->name;
        device.memoryBytes = card->memoryBytes;
        return device;
    }
    try {
        device.memoryBytes = static_cast<std::int64_t>(at::accelerator::getMemoryInfo(where.index()).second);
    } catch (const c10::Error&) {
        device.memoryBytes = 0; // not every backend tells
    }
    return device;
}

Device missingGpu() {
    Device gpu{.id = "cuda:0", .name = "GPU", .kind = DeviceKind::Gpu};
    if (!at::detail::getCUDAHooks().isBuilt()) {
        gpu.unavailableBecause = "CPU-only build";
        gpu.advice =
            "This is the CPU edition. For a GPU, install the GPU edition (layerscope-gpu), which ./run package makes "
            "from the source on a machine with an NVIDIA driver. There ./run also builds for CUDA by itself.";
    } else if (!hasNvidiaDriver()) {
        gpu.unavailableBecause = "no NVIDIA driver";
        gpu.advice = "This LibTorch supports CUDA, but libcuda.so.1 was not found. Install the NVIDIA driver.";
    } else if (at::accelerator::getAccelerator() == c10::kPrivateUse1) {
        gpu.unavailableBecause = "hidden by a plug-in device";
        gpu.advice = "LibTorch uses one kind of accelerator at a time. Start without the library that adds the device.";
    } else {
        gpu.unavailableBecause = "no usable card";
        gpu.advice = "The NVIDIA driver offers no card that this LibTorch can use. Check nvidia-smi, the driver's "
                     "version and CUDA_VISIBLE_DEVICES.";
    }
    return gpu;
}

} // namespace

DeviceList listDevices() {
    DeviceList list{.devices = {cpu()}, .libTorchVersion = TORCH_VERSION, .defaultThreads = at::get_num_threads()};
    if (const auto type = at::accelerator::getAccelerator()) {
        for (c10::DeviceIndex index = 0; index < at::accelerator::deviceCount(); ++index)
            list.devices.push_back(accelerator({*type, index}));
    }
    if (list.devices.back().kind != DeviceKind::Gpu)
        list.devices.push_back(missingGpu());
    return list;
}

Device selectDevice(const std::string& id) {
    std::string wanted = lowercase(id);
    if (isOneOf(wanted, "cpu cpu:0"))
        return cpu(); // without waking the GPU driver
    if (!contains(wanted, ":"))
        wanted += ":0";
    std::vector<std::string> usable;
    std::string cause = "There is no such device.";
    for (const auto& device : listDevices().devices) {
        if (device.available() && device.id == wanted) {
            at::accelerator::setDeviceIndex(c10::Device(device.id).index());
            return device;
        }
        if (device.available())
            usable.push_back(device.id);
        else if (wanted.starts_with("cuda:") || wanted.starts_with("gpu:"))
            cause = "No GPU is available (" + device.unavailableBecause + "). " + device.advice;
    }
    throw Error("Cannot run on " + id + ". " + cause + " Devices here: " + join(usable, ", ") + ".");
}

void synchronize(c10::Device device) {
    if (!device.is_cpu() && !device.is_meta())
        at::accelerator::synchronizeDevice(device.index());
}

double timeOnDevice(c10::Device device, const std::function<void()>& work) {
    synchronize(device);
    const auto start = std::chrono::steady_clock::now();
    work();
    synchronize(device);
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

at::Tensor copyToHost(const at::Tensor& tensor) {
    return tensor.cpu();
}

Device preparedFor(Device device, DType precision) {
    if (device.kind != DeviceKind::Cpu || elementBytes(precision) != 2)
        return device;
    const auto query = c10::Dispatcher::singleton().findSchema(
        {precision == DType::BFloat16 ? "mkldnn::_is_mkldnn_bf16_supported" : "mkldnn::_is_mkldnn_fp16_supported", ""});
    std::vector<c10::IValue> answer;
    if (query)
        query->callBoxed(answer);
    if (query && !answer.at(0).toBool()) {
        at::globalContext().setUserEnabledMkldnn(false);
        device.advice = "This processor has no instructions for " + std::string(dtypeName(precision)) +
                        ", so it is emulated and slow. Its times say nothing about a GPU or a newer processor.";
    }
    return device;
}

} // namespace layerscope
