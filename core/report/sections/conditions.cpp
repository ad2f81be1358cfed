#include "core/report/sections/conditions.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/model/layers/weight_storage.h"

#include <fmt/format.h>

namespace layerscope {

std::string deviceText(const Device& device) {
    const std::string kind = (device.host.empty() ? "" : device.host + " \u00b7 ") + std::string(titleOf(device.kind));
    if (!device.available())
        return fmt::format("{}: unavailable ({})", kind, device.unavailableBecause);
    const std::string index = device.kind == DeviceKind::Gpu ? " " + device.id.substr(device.id.find(':') + 1) : "";
    const std::string free = device.freeBytes ? ", " + bytesText(*device.freeBytes) + " free" : "";
    return fmt::format("{}{}: {}{}{}", kind, index, device.name,
                       device.memoryBytes > 0 ? ", " + bytesText(device.memoryBytes) : "", free);
}

std::string onHostText(const Device& device) {
    return device.host.empty() ? "" : " of " + device.host;
}

std::string threadsText(int threads) {
    return pluralText(threads, "thread");
}

std::string placeText(const Conditions& conditions) {
    const Device& device = conditions.device;
    if (device.kind == DeviceKind::Cpu)
        return fmt::format("CPU{} ({}, {})", onHostText(device), device.name, threadsText(conditions.threads));
    return fmt::format("{}{} ({})", device.id, onHostText(device),
                       device.kind == DeviceKind::Gpu ? device.name : "plug-in device");
}

std::string shortDeviceText(const Device& device) {
    return (device.kind == DeviceKind::Cpu ? "CPU" : device.name) + onHostText(device);
}

std::string precisionText(const Run& run) {
    if (run.settings.autocast != MixedPrecision::Off)
        return fmt::format("{} autocast", nameOf(run.settings.autocast));
    return dtypeText(run) + (run.settings.tf32 ? " with TF32" : "");
}

std::string dtypeText(const Run& run) {
    const Quantization own = run.model ? torchQuantization(*run.model) : Quantization::None;
    return std::string(own != Quantization::None ? nameOf(own)
                                                 : dtypeName(run.execution.value_or(Execution()).conditions.precision));
}

Quantization weightQuantization(const Run& run) {
    if (run.execution && run.execution->conditions.quantization != Quantization::None)
        return run.execution->conditions.quantization;
    if (!run.model)
        return Quantization::None;
    return run.model->quantization != Quantization::None ? run.model->quantization : torchQuantization(*run.model);
}

std::string quantizationText(const Run& run) {
    const Quantization kind = weightQuantization(run);
    if (kind == Quantization::None || (run.execution && nameOf(kind) == dtypeText(run)))
        return {};
    return fmt::format("{}{} weights", bitsOf(kind) == 4 ? "4-bit " : "", nameOf(kind));
}

std::string trainingText(const TrainingSetup& training) {
    const TrainSettings& settings = training.settings;
    std::vector<std::string> parts{training.optimizerName()};
    if (settings.mixedPrecision != MixedPrecision::Off)
        parts.push_back(std::string(nameOf(settings.mixedPrecision)) + " autocast");
    if (!settings.frozen.empty())
        parts.push_back(join(settings.frozen, ", ") + " frozen");
    if (const auto& lora = settings.lora)
        parts.push_back(
            fmt::format("LoRA {}{}", lora->rank, lora->targets.empty() ? "" : " on " + shortList(lora->targets, 3)));
    if (training.recomputed)
        parts.emplace_back("checkpointing");
    if (settings.accumulation > 1)
        parts.push_back(fmt::format("{} batches a step", settings.accumulation));
    if (settings.gpus > 1)
        parts.push_back(fmt::format("one of {} GPUs with {}", settings.gpus, titleOf(settings.sharding)));
    return join(parts, ", ");
}

std::string movesText(const Run& run) {
    if (!run.execution || !run.execution->weightMove || !run.execution->inputMove)
        return {};
    return fmt::format("Apart from the latency, moving the weights to the device took {}, and a batch of inputs {}.",
                       timeText(run.execution->weightMove->milliseconds),
                       timeText(run.execution->inputMove->milliseconds));
}

std::string progressText(const Progress& progress) {
    if (progress.steps == 0)
        return progress.stage + "\u2026";
    return fmt::format("{} {} of {}{}", progress.stage, progress.step, progress.steps,
                       progress.remainingSeconds ? ", about " + longTimeText(*progress.remainingSeconds) + " left"
                                                 : "");
}

} // namespace layerscope
