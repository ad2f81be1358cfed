// The JSON fields of the values that both the worker's messages and saved runs hold. The keys are a stored format.
#pragma once

#include "core/base/json_form.h"
#include "core/model/run_settings.h"
#include "core/model/trace.h"

#include <array>

namespace layerscope {

constexpr auto jsonNames(DeviceKind /*kind*/) {
    return std::array{"cpu", "gpu", "plug-in", "meta"};
}
constexpr auto jsonNames(InputSource /*source*/) {
    return std::array{"file", "guess", "user"};
}
constexpr auto jsonNames(Optimizer /*optimizer*/) {
    return std::array{"sgd", "momentum", "adam", "adamw"};
}
constexpr auto jsonNames(MixedPrecision /*mixed*/) {
    return std::array{"off", "bf16", "fp16"};
}
constexpr auto jsonNames(TrainingMode /*mode*/) {
    return std::array{"faithful", "switched", "unknown"};
}
constexpr auto jsonNames(Phase /*phase*/) {
    return std::array{"forward", "backward", "optimizer"};
}

template <>
inline constexpr bool writtenAsArray<std::pair<std::string, double>> = true;

void describe(auto& fields, std::pair<std::string, double>& named) {
    fields("name", named.first);
    fields("value", named.second);
}

void describe(auto& fields, Device& device) {
    fields("id", device.id);
    fields("name", device.name);
    fields("kind", device.kind);
    fields("memory_bytes", device.memoryBytes);
    fields("unavailable_because", device.unavailableBecause);
    fields("advice", device.advice);
}

void describe(auto& fields, TrainSettings& settings) {
    fields("epochs", settings.epochs);
    fields("steps", settings.steps);
    fields("optimizer", settings.optimizer);
    fields("amp", settings.mixedPrecision);
    fields("frozen", settings.frozen);
}

void describe(auto& fields, Card& card) {
    fields("name", card.name);
    fields("bytes", card.bytes);
    fields("compute_capability", card.computeCapability);
}

void describe(auto& fields, ForecastSettings& settings) {
    fields("card", settings.card);
    fields("context_bytes", settings.contextBytes);
}

void describe(auto& fields, ForecastPeaks& peaks) {
    fields("batch", peaks.batch);
    fields("allocated_bytes", peaks.allocatedBytes);
    fields("reserved_bytes", peaks.reservedBytes);
    fields("fits", peaks.fits);
}

void describe(auto& fields, Alternative& alternative) {
    fields("change", alternative.change);
    fields("peaks", alternative.peaks);
}

void describe(auto& fields, Forecast& forecast) {
    fields("peaks", forecast.peaks);
    fields("margin_bytes", forecast.marginBytes);
    fields("largest_batch", forecast.largestBatch);
    fields("batch_note", forecast.batchNote);
    fields("by_batch", forecast.byBatch);
    fields("alternatives", forecast.alternatives);
}

void describe(auto& fields, RunSettings& settings) {
    fields("inputs", settings.inputs);
    fields("device", settings.device);
    fields("dtype", settings.precision);
    fields("threads", settings.threads);
    fields("warmup", settings.warmup);
    fields("repeat", settings.repeat);
    fields("batch", settings.batch);
    fields("microbatch", settings.microbatch);
    fields("training", settings.training);
    fields("sweep", settings.sweep);
    fields("dry", settings.dry);
    fields("forecast", settings.forecast);
}

void describe(auto& fields, TrainingSetup& setup) {
    fields("settings", setup.settings);
    fields("mode", setup.mode);
    fields("trainable_params", setup.trainableParams);
    fields("data", setup.data);
    fields("loss", setup.loss);
}

void describe(auto& fields, Conditions& conditions) {
    fields("device", conditions.device);
    fields("dtype", conditions.precision);
    fields("converted", conditions.converted);
    fields("threads", conditions.threads);
    fields("inputs", conditions.inputs);
    fields("input_source", conditions.inputSource);
    fields("libtorch", conditions.libTorchVersion);
    fields("microbatch", conditions.microbatch);
    fields("training", conditions.training);
    fields("real_because", conditions.realBecause);
}

void describe(auto& fields, Epoch& epoch) {
    fields("epoch", epoch.number);
    fields("peak_allocated_bytes", epoch.peakAllocatedBytes);
    fields("peak_reserved_bytes", epoch.peakReservedBytes);
    fields("held_bytes", epoch.heldBytes);
    fields("seconds", epoch.seconds);
    fields("batches_per_second", epoch.batchesPerSecond);
    fields("mean_loss", epoch.meanLoss);
    fields("averages", epoch.averages);
}

} // namespace layerscope
