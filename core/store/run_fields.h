// The JSON fields of a Run, as a saved run holds them. The keys are a stored format: docs/run-format.md lists them.
#pragma once

#include "core/model/run.h"
#include "core/protocol/value_fields.h"

namespace layerscope {

template <>
inline constexpr bool writtenAsArray<TensorSpec> = true;
template <>
inline constexpr bool writtenAsArray<MemoryPoint> = true;

void describe(auto& fields, TensorSpec& spec) {
    fields("shape", spec.shape);
    fields("dtype", spec.dtype);
}

void describe(auto& fields, Weight& weight) {
    fields("name", weight.name);
    fields("spec", weight.spec);
    fields("buffer", weight.buffer);
    fields("frozen", weight.frozen);
    fields("shared_with", weight.sharedWith);
    fields("stored_bytes", weight.storedBytes);
}

void describe(auto& fields, Layer& layer) {
    fields("path", layer.path);
    fields("type", layer.type);
    fields("weights", layer.weights);
    fields("settings", layer.settings);
}

void describe(auto& fields, DynamicSize& size) {
    fields("input", size.input);
    fields("dimension", size.dimension);
    fields("symbol", size.symbol);
    fields("scale", size.scale);
    fields("offset", size.offset);
    fields("min", size.min);
    fields("max", size.max);
}

void describe(auto& fields, Signature& signature) {
    fields("arguments", signature.arguments);
    fields("inputs", signature.inputs);
    fields("source", signature.source);
    fields("fixed_because", signature.fixedBecause);
    fields("dynamic_sizes", signature.dynamicSizes);
}

/// Without its tree, which is a list of layers beside these.
void describe(auto& fields, Model& model) {
    fields("file", model.file);
    fields("kind", model.kind);
    fields("traced", model.traced);
    fields("part", model.part);
    fields("signature", model.signature);
    fields("sources", model.sources);
    fields("notes", model.notes);
    fields("build", model.build);
}

void describe(auto& fields, Duration& duration) {
    fields("ms", duration.milliseconds);
    fields("spread_ms", duration.spread);
}

void describe(auto& fields, Sizes& sizes) {
    fields("params", sizes.params);
    fields("buffers", sizes.buffers);
    fields("weight_bytes", sizes.weightBytes);
}

void describe(auto& fields, Costs& costs) {
    fields("macs", costs.macs);
    fields("flops", costs.flops);
    fields("activations", costs.activations);
    fields("output_bytes", costs.outputBytes);
    fields("read_bytes", costs.readBytes);
    fields("written_bytes", costs.writtenBytes);
    fields("peak_bytes", costs.peakBytes);
    fields("host_transfers", costs.hostTransfers);
    fields("host_transfer_bytes", costs.hostTransferBytes);
    fields("uncounted", costs.uncounted);
}

void describe(auto& fields, BackwardCosts& costs) {
    fields("macs", costs.macs);
    fields("flops", costs.flops);
    fields("saved_bytes", costs.savedBytes);
    fields("time", costs.time);
}

void describe(auto& fields, Row& row) {
    fields("path", row.path);
    fields("type", row.type);
    fields("parent", row.parent);
    fields("depth", row.depth);
    fields("layer", row.layer);
    fields("calls", row.calls);
    fields("inputs", row.inputs);
    fields("outputs", row.outputs);
    fields("sizes", row.sizes);
    fields("costs", row.costs);
    fields("family", row.family);
    fields("time", row.time);
    fields("self_ms", row.selfMilliseconds);
    fields("time_percent", row.timePercent);
    fields("backward", row.backward);
    fields("formula", row.formula);
}

void describe(auto& fields, Execution& execution) {
    fields("conditions", execution.conditions);
    fields("latency", execution.latency);
    fields("warmup", execution.warmup);
    fields("repeat", execution.repeat);
    fields("weight_move", execution.weightMove);
    fields("input_move", execution.inputMove);
}

void describe(auto& fields, SweepPoint& point) {
    fields("batch", point.batch);
    fields("latency", point.latency);
    fields("peak_bytes", point.peakBytes);
}

void describe(auto& fields, MemoryPoint& point) {
    fields("x", point.x);
    fields("bytes", point.bytes);
}

void describe(auto& fields, MemorySeries& series) {
    fields("name", series.name);
    fields("measures", series.measures);
    fields("reset", series.reset);
    fields("x_unit", series.xUnit);
    fields("points", series.points);
    fields("capacity_bytes", series.capacityBytes);
}

void describe(auto& fields, Growth& growth) {
    fields("series", growth.series);
    fields("bytes_per_x", growth.bytesPerX);
    fields("full_at", growth.fullAt);
}

void describe(auto& fields, MemoryHistory& history) {
    fields("source", history.source);
    fields("device", history.device);
    fields("epochs", history.epochs);
    fields("series", history.series);
    fields("trend", history.trend);
    fields("growth", history.growth);
    fields("ending", history.ending);
}

void describe(auto& fields, StepMoment& moment) {
    fields("phase", moment.phase);
    fields("layer", moment.layer);
    fields("operator", moment.operatorName);
    fields("weight_bytes", moment.weights);
    fields("gradient_bytes", moment.gradients);
    fields("optimizer_bytes", moment.optimizerState);
    fields("saved_bytes", moment.savedActivations);
    fields("temporary_bytes", moment.temporaries);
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

/// Without its model and its recording.
void describe(auto& fields, Run& run) {
    fields("id", run.label.id);
    fields("name", run.label.name);
    fields("date", run.label.date);
    fields("file", run.file);
    fields("origin", run.origin);
    fields("settings", run.settings);
    fields("execution", run.execution);
    fields("layers", run.layers);
    fields("flat_layers", run.flatLayers);
    fields("operators", run.operators);
    fields("sweep", run.sweep);
    fields("forecast", run.forecast);
    fields("history", run.history);
    fields("step", run.step);
    fields("notices", run.notices);
}

} // namespace layerscope
