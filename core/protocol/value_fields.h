// The JSON fields of the values that both the worker's messages and saved runs hold. The keys are a stored format.
#pragma once

#include "core/base/json_form.h"
#include "core/model/layers/live_model.h"
#include "core/model/recording/operator_log.h"
#include "core/model/recording/recording.h"
#include "core/model/settings/run_settings.h"

#include <array>

namespace layerscope {

inline std::string jsonTextOf(DType dtype) {
    return std::string(dtypeName(dtype));
}

inline void readJsonText(const std::string& text, DType& dtype) {
    dtype = parseDType(text).value_or(DType::Unknown);
}

inline std::string jsonTextOf(const InputSpec& input) {
    return inputText(input);
}

inline void readJsonText(const std::string& text, InputSpec& input) {
    input = parseInput(text);
}

template <>
inline constexpr bool isOpenEnded<NoticeCode> = true;
template <>
inline constexpr bool isOpenEnded<Remedy> = true;

void describe(auto& fields, Notice& notice) {
    fields("code", notice.code);
    fields("text", notice.text);
    fields("remedy", notice.remedy);
}

void describe(auto& fields, FileIdentity& identity) {
    fields("bytes", identity.bytes);
    fields("modified_ns", identity.modified);
    fields("changed_ns", identity.changed);
}

void describe(auto& fields, Source& source) {
    fields("path", source.path);
    fields("identity", source.identity);
}

template <>
inline constexpr bool writtenAsArray<std::pair<std::string, double>> = true;

void describe(auto& fields, std::pair<std::string, double>& named) {
    fields("name", named.first);
    fields("value", named.second);
}

void describe(auto& fields, QuantizationLayout& layout) {
    fields("group_size", layout.groupSize);
    fields("skipped", layout.skipped);
    fields("kv_dtype", layout.cacheType);
}

void describe(auto& fields, KeptTensor& kept) {
    fields("shape", kept.shape);
    fields("dtype", kept.dtype);
    fields("tokens", kept.tokens);
}

void describe(auto& fields, BuildRecord& build) {
    fields("how", build.how);
    fields("architectures", build.architectures);
    fields("missing_keys", build.missingKeys);
    fields("unexpected_keys", build.unexpectedKeys);
    fields("windows", build.windows);
    fields("kept", build.kept);
    fields("states", build.states);
    fields("rotary_tables", build.rotaryTables);
    fields("longest_text", build.longestText);
    fields("recomputes", build.recomputes);
    fields("assumptions", build.assumptions);
}

void describe(auto& fields, Device& device) {
    fields("id", device.id);
    fields("name", device.name);
    fields("kind", device.kind);
    fields("memory_bytes", device.memoryBytes);
    fields("unavailable_because", device.unavailableBecause);
    fields("advice", device.advice);
    fields("free_bytes", device.freeBytes);
    fields("compute_capability", device.computeCapability);
    fields("host", device.host);
}

namespace collected {

void describe(auto& fields, LiveLayer& layer) {
    fields("path", layer.path);
    fields("type", layer.type);
}

void describe(auto& fields, LiveWeight& weight) {
    fields("name", weight.name);
    fields("shape", weight.spec.shape);
    fields("dtype", weight.spec.dtype);
    fields("buffer", weight.buffer);
    fields("frozen", weight.frozen);
    fields("identity", weight.identity);
}

void describe(auto& fields, LiveModel& model) {
    fields("layers", model.layers);
    fields("weights", model.weights);
}

} // namespace collected

void describe(auto& fields, Lora& lora) {
    fields("rank", lora.rank);
    fields("targets", lora.targets);
    fields("dropout", lora.dropout);
    fields("dtype", lora.dtype);
}

void describe(auto& fields, ServeSettings& settings) {
    fields("kv_dtype", settings.cacheType);
    fields("memory_fraction", settings.memoryFraction);
    fields("gpus", settings.gpus);
}

void describe(auto& fields, TrainSettings& settings) {
    fields("epochs", settings.epochs);
    fields("steps", settings.steps);
    fields("optimizer", settings.optimizer);
    fields("amp", settings.mixedPrecision);
    fields("frozen", settings.frozen);
    fields("recompute", settings.recompute);
    fields("lora", settings.lora);
    fields("accumulation", settings.accumulation);
    fields("gpus", settings.gpus);
    fields("shard", settings.sharding);
}

void describe(auto& fields, Plan& plan) {
    fields("batch", plan.batch);
    fields("microbatch", plan.microbatch);
    fields("training", plan.training);
    fields("traced", plan.traced);
    fields("tokens", plan.tokens);
    fields("quantize", plan.quantization);
}

void describe(auto& fields, Datasheet& sheet) {
    fields("float32_tflops", sheet.float32Teraflops);
    fields("tf32_tflops", sheet.tf32Teraflops);
    fields("half_tflops", sheet.halfTeraflops);
    fields("gb_per_second", sheet.gigabytesPerSecond);
    fields("multiprocessors", sheet.multiprocessors);
    fields("watts", sheet.watts);
    fields("cache_mib", sheet.cacheMebibytes);
    fields("source", sheet.source);
}

template <>
inline constexpr bool writtenAsArray<Interval> = true;

void describe(auto& fields, Interval& interval) {
    fields("low", interval.low);
    fields("high", interval.high);
}

void describe(auto& fields, Margins& margins) {
    fields("whole", margins.whole);
    fields("layer", margins.layer);
}

void describe(auto& fields, CardTuning& tuning) {
    fields("constants", tuning.constants);
    fields("measured", tuning.measured);
    fields("where_measured", tuning.whereMeasured);
    fields("elsewhere", tuning.elsewhere);
    fields("own", tuning.own);
}

void describe(auto& fields, Card& card) {
    fields("name", card.name);
    fields("bytes", card.bytes);
    fields("compute_capability", card.computeCapability);
    fields("datasheet", card.datasheet);
    fields("tuning", card.tuning);
    fields("other_names", card.otherNames);
}

void describe(auto& fields, ProfileTask& task) {
    fields("warmup", task.warmup);
    fields("repeat", task.repeat);
    fields("sweep", task.sweep);
}

void describe(auto& /*fields*/, CountTask& /*task*/) {}

void describe(auto& fields, TrainTask& task) {
    fields("training", task.training);
}

void describe(auto& fields, ForecastTask& task) {
    fields("training", task.training);
    fields("card", task.card);
    fields("context_bytes", task.contextBytes);
    fields("cards", task.cards);
    fields("sweep", task.sweep);
    fields("brief", task.standsForRun);
    fields("serving", task.serving);
}

void describe(auto& fields, VerifyTask& task) {
    fields("other", task.other);
    fields("compile", task.compiled);
    fields("tolerance", task.tolerance);
    fields("sample_text", task.usesSampleText);
}

void describe(auto& fields, TuneTask& task) {
    fields("tolerance", task.tolerance);
    fields("seconds", task.seconds);
    fields("sample_text", task.usesSampleText);
}

void describe(auto& fields, RunSettings& settings) {
    fields("task", settings.task);
    fields("inputs", settings.inputs);
    fields("device", settings.device);
    fields("dtype", settings.precision);
    fields("threads", settings.threads);
    fields("batch", settings.batch);
    fields("microbatch", settings.microbatch);
    fields("host", settings.host);
    fields("engine", settings.engine);
    fields("autocast", settings.autocast);
    fields("tf32", settings.tf32);
    fields("eager_attention", settings.eagerAttention);
    fields("tokens", settings.tokens);
    fields("quantize", settings.quantization);
    fields("nested_scales", settings.nestedScales);
    fields("quantization_layout", settings.quantizationLayout);
}

void describe(auto& fields, TrainingSetup& setup) {
    fields("settings", setup.settings);
    fields("mode", setup.mode);
    fields("trainable_params", setup.trainableParams);
    fields("data", setup.data);
    fields("loss", setup.loss);
    fields("own_optimizer", setup.ownOptimizer);
    fields("recomputed", setup.recomputed);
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
    fields("quantize", conditions.quantization);
    fields("engine", conditions.engine);
    fields("shapes_only", conditions.shapesOnly);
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
