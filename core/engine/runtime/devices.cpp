#include "core/engine/runtime/devices.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/model/devices/cuda_support.h"
#include "core/platform/machine.h"

#include <ATen/Context.h>
#include <ATen/DeviceAccelerator.h>
#include <ATen/Parallel.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/detail/CUDAHooksInterface.h>
#include <torch/version.h>

#include <chrono>
#include <mutex>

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
        device.computeCapability = card->computeCapability;
        return device;
    }
    try {
        device.memoryBytes = static_cast<std::int64_t>(at::accelerator::getMemoryInfo(where.index()).second);
    } catch (const c10::Error&) {
        device.memoryBytes = 0; // not every backend tells
    }
    return device;
}

std::optional<CudaBuild> cudaBuild() {
    const auto& cuda = at::detail::getCUDAHooks();
    if (!cuda.isBuilt() || cuda.hasROCM())
        return std::nullopt;
    return cudaBuildOf(cuda.showConfig(), cuda.versionCUDART());
}

/// On a GPU this makes the context, so a card that is taken or full shows here.
std::optional<std::int64_t> freeBytesOf(c10::Device where) {
    try {
        return static_cast<std::int64_t>(at::accelerator::getMemoryInfo(where.index()).first);
    } catch (const c10::Error&) {
        return std::nullopt; // not every backend tells, and loading reports a real fault
    }
}

Device missingGpu(const std::optional<CudaBuild>& build) {
    if (const auto row = build ? tooOldDriver(*build, nvidiaDriverCudaVersion()) : std::nullopt)
        return *row;
    Device gpu{.id = "cuda:0", .name = "GPU", .kind = DeviceKind::Gpu};
    if (!at::detail::getCUDAHooks().isBuilt()) {
        gpu.unavailableBecause = "CPU-only build";
        gpu.advice = "This is the CPU edition, and no Python here has a PyTorch that finds a GPU. Install one that "
                     "does, or add a host that has a GPU. The GPU edition (layerscope-gpu) needs no Python.";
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
    DeviceList list{.devices = {cpu()},
                    .libTorchVersion = TORCH_VERSION,
                    .defaultThreads = at::get_num_threads(),
                    .cuda = cudaBuild()};
    if (const auto type = at::accelerator::getAccelerator()) {
        for (c10::DeviceIndex index = 0; index < at::accelerator::deviceCount(); ++index)
            list.devices.push_back(accelerator({*type, index}));
    }
    if (list.devices.back().kind != DeviceKind::Gpu)
        list.devices.push_back(missingGpu(list.cuda));
    markCardsWithoutKernels(list);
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
    for (Device& device : listDevices().devices) {
        if (device.available() && device.id == wanted) {
            at::accelerator::setDeviceIndex(c10::Device(device.id).index());
            device.freeBytes = freeBytesOf(c10::Device(device.id));
            return device;
        }
        if (device.available())
            usable.push_back(device.id);
        else if (wanted.starts_with("cuda:") || wanted.starts_with("gpu:"))
            cause = "No GPU is available (" + device.unavailableBecause + "). " + device.advice;
    }
    throw Error({NoticeCode::NoSuchDevice,
                 "Cannot run on " + id + ". " + cause + " Devices here: " + join(usable, ", ") + ".", Remedy::AddHost});
}

void seedGenerators(c10::Device device) {
    for (const c10::Device each : {c10::Device(c10::kCPU), device}) {
        if (each.is_meta() || each.is_privateuseone()) // a plug-in need not have one
            continue;
        at::Generator generator = at::globalContext().defaultGenerator(each);
        const std::lock_guard lock(generator.mutex());
        generator.set_current_seed(0);
    }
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
