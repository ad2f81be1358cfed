// The JSON fields of a Run, as a saved run holds them. The keys are a stored format: docs/run-format.md lists them.
#pragma once

#include "core/model/run.h"
#include "core/protocol/script_fields.h"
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
    fields("pruned", weight.pruned);
    fields("stored_bytes", weight.storedBytes);
    fields("packed", weight.packed);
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
    fields("quantization", model.quantization);
    fields("nested_scales", model.nestedScales);
    fields("quantization_layout", model.quantizationLayout);
    fields("part", model.part);
    fields("signature", model.signature);
    fields("sources", model.sources);
    fields("notes", model.notes);
    fields("build", model.build);
}

void describe(auto& fields, Duration& duration) {
    fields("ms", duration.milliseconds);
    fields("spread_ms", duration.spread);
    fields("range_ms", duration.range);
}

void describe(auto& fields, Sizes& sizes) {
    fields("params", sizes.params);
    fields("buffers", sizes.buffers);
    fields("weight_bytes", sizes.weightBytes);
    fields("pruned", sizes.pruned);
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
    fields("has_traffic", costs.hasTraffic);
    fields("has_arithmetic", costs.hasArithmetic);
}

void describe(auto& fields, BackwardCosts& costs) {
    fields("macs", costs.macs);
    fields("flops", costs.flops);
    fields("saved_bytes", costs.savedBytes);
    fields("time", costs.time);
}

void describe(auto& fields, KernelTotals& totals) {
    fields("count", totals.count);
    fields("ms", totals.milliseconds);
}

void describe(auto& fields, LayerValues& values) {
    fields("error", values.error);
    fields("own_error", values.ownError);
    fields("max_abs", values.largest);
    fields("range_percent", values.rangePercent);
    fields("nonfinite", values.notFinite);
    fields("order", values.order);
}

void describe(auto& fields, Culprit& culprit) {
    fields("path", culprit.path);
    fields("operator", culprit.operatorName);
    describeLine(fields, culprit.line);
    fields("cause", culprit.cause);
    fields("harm", culprit.harm);
    fields("explanation", culprit.explanation);
}

void describe(auto& fields, Agreement& agreement) {
    fields("same", agreement.same);
    fields("all", agreement.all);
    fields("of_tokens", agreement.ofTokens);
}

void describe(auto& fields, Cure& cure) {
    fields("keep", cure.keep);
    fields("error", cure.error);
    fields("code", cure.code);
    fields("ran_code", cure.ranCode);
}

void describe(auto& fields, Recipe& recipe) {
    fields("changes", recipe.changes);
    fields("threads", recipe.threads);
    fields("keep", recipe.keep);
}

void describe(auto& fields, TunedTrial& trial) {
    fields("recipe", trial.recipe);
    fields("latency", trial.latency);
    fields("baseline", trial.baseline);
    fields("speedup", trial.speedup);
    fields("beyond_noise", trial.isBeyondNoise);
    fields("error", trial.error);
    fields("values_hold", trial.valuesHold);
    fields("agreement", trial.agreement);
    fields("setup_seconds", trial.setupSeconds);
    fields("skipped", trial.wasSkipped);
    fields("note", trial.note);
}

void describe(auto& fields, LayerGain& gain) {
    fields("path", gain.path);
    fields("before_ms", gain.millisecondsBefore);
    fields("after_ms", gain.millisecondsAfter);
}

void describe(auto& fields, TunedBatch& batch) {
    fields("batch", batch.batch);
    fields("latency", batch.latency);
}

void describe(auto& fields, Tuning& tuning) {
    fields("tolerance", tuning.tolerance);
    fields("evidence", tuning.evidence);
    fields("baseline_ms", tuning.baselineMilliseconds);
    fields("trials", tuning.trials);
    fields("best", tuning.best);
    fields("code", tuning.code);
    fields("detailed", tuning.detailed);
    fields("layers", tuning.layers);
    fields("batches", tuning.batches);
    fields("finished", tuning.isFinished);
}

void describe(auto& fields, ValueCheck& check) {
    fields("candidate", check.candidate);
    fields("reference", check.reference);
    fields("error", check.error);
    fields("tolerance", check.tolerance);
    fields("why_unlike", check.whyUnlike);
    fields("agreement", check.agreement);
    fields("evidence", check.evidence);
    fields("is_random", check.isRandom);
    fields("widened", check.isWidened);
    fields("culprits", check.culprits);
    fields("cure", check.cure);
    fields("finished", check.isFinished);
    fields("passes", check.passes);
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
    fields("kernels", row.kernels);
    fields("bound", row.bound);
    fields("peak_percent", row.peakPercent);
    fields("run_order", row.runOrder);
    fields("values", row.values);
}

void describe(auto& fields, Execution& execution) {
    fields("conditions", execution.conditions);
    fields("latency", execution.latency);
    fields("warmup", execution.warmup);
    fields("repeat", execution.repeat);
    fields("weight_move", execution.weightMove);
    fields("input_move", execution.inputMove);
    fields("clock", execution.clock);
    fields("other_load", execution.otherLoad);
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
    fields("from_x", growth.fromX);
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
    fields("time", alternative.time);
    fields("gpus", alternative.gpus);
    fields("adds_mixed_precision", alternative.addsMixedPrecision);
    fields("plan", alternative.plan);
}

void describe(auto& fields, ServingPoint& point) {
    fields("tokens", point.tokens);
    fields("sequences", point.sequences);
}

void describe(auto& fields, Serving& serving) {
    fields("weight_bytes", serving.weightBytes);
    fields("working_bytes", serving.workingBytes);
    fields("kv_bytes_per_token", serving.bytesPerToken);
    fields("tokens", serving.contextTokens);
    fields("kv_bytes_per_sequence", serving.bytesPerSequence);
    fields("rotary_bytes", serving.rotaryBytes);
    fields("state_bytes", serving.stateBytes);
    fields("indexer_bytes", serving.indexerBytes);
    fields("uneven_groups", serving.hasUnevenGroups);
    fields("kv_bytes", serving.cacheBytes);
    fields("kv_tokens", serving.cacheTokens);
    fields("sequences", serving.sequences);
    fields("by_context", serving.byContext);
    fields("prefill", serving.prefill);
    fields("decode", serving.decode);
    fields("full_decode", serving.fullDecode);
}

void describe(auto& fields, CardForecast& card) {
    fields("name", card.name);
    fields("bytes", card.bytes);
    fields("calibrated", card.calibrated);
    fields("fits", card.fits);
    fields("largest_batch", card.largestBatch);
    fields("time", card.time);
    fields("waiting_share", card.waitingShare);
    fields("with_loader_ms", card.withLoaderMilliseconds);
}

void describe(auto& fields, ScriptForecast& script) {
    fields("loop", script.loop);
    fields("step_ms", script.stepMilliseconds);
    fields("runs_out_at_step", script.runsOutAtStep);
    fields("lasts", script.lasts);
    fields("later_pass", script.laterPass);
}

void describe(auto& fields, Roof& roof) {
    fields("card", roof.card);
    fields("flops_per_second", roof.flopsPerSecond);
    fields("bytes_per_second", roof.bytesPerSecond);
}

void describe(auto& fields, Forecast& forecast) {
    fields("peaks", forecast.peaks);
    fields("margin_bytes", forecast.marginBytes);
    fields("largest_batch", forecast.largestBatch);
    fields("batch_note", forecast.batchNote);
    fields("by_batch", forecast.byBatch);
    fields("alternatives", forecast.alternatives);
    fields("cards", forecast.cards);
    fields("waiting_share", forecast.waitingShare);
    fields("unmeasured_share", forecast.unmeasuredShare);
    fields("largest_tokens", forecast.largestTokens);
    fields("combinations", forecast.combinations);
    fields("serving", forecast.serving);
    fields("script", forecast.script);
}

void describe(auto& fields, IdleCause& cause) {
    fields("what", cause.what);
    fields("ms", cause.milliseconds);
}

void describe(auto& fields, TimeShares& shares) {
    fields("computing_ms", shares.computing);
    fields("communication_ms", shares.communication);
    fields("copies_ms", shares.copies);
    fields("idle_ms", shares.idle);
    fields("idle_causes", shares.idleCauses);
}

void describe(auto& fields, RankSummary& rank) {
    fields("rank", rank.rank);
    fields("file", rank.file);
    fields("kernels", rank.kernels);
    fields("kernel_ms", rank.kernelMilliseconds);
    fields("shares", rank.shares);
}

void describe(auto& fields, LayerMatch& match) {
    fields("model", match.model);
    fields("paths", match.paths);
}

void describe(auto& fields, TraceSummary& trace) {
    fields("device", trace.device);
    fields("steps", trace.steps);
    fields("passes", trace.passes);
    fields("pass", trace.pass);
    fields("wall_ms", trace.wallMilliseconds);
    fields("kernels", trace.kernels);
    fields("kernel_ms", trace.kernelMilliseconds);
    fields("busy_ms", trace.busyMilliseconds);
    fields("attributed_kernels", trace.attributedKernels);
    fields("shares", trace.shares);
    fields("input", trace.input);
    fields("precision", trace.precision);
    fields("rank", trace.rank);
    fields("ranks", trace.ranks);
    fields("match", trace.match);
}

/// Without its contents.
void describe(auto& fields, SnapshotSection& section) {
    fields("peak_requested_bytes", section.peakRequestedBytes);
    fields("peak_reserved_bytes", section.peakReservedBytes);
}

template <>
inline constexpr bool writtenAsArray<TimeSplit> = true;
template <>
inline constexpr bool writtenAsArray<MemoryReading> = true;
template <>
inline constexpr bool writtenAsArray<Period> = true;

void describe(auto& fields, TimeSplit& split) {
    for (const StepPart& part : stepParts)
        fields(part.key.data(), split.*part.seconds);
}

void describe(auto& fields, MemoryReading& reading) {
    fields("peak_allocated_bytes", reading.peakAllocated);
    fields("peak_reserved_bytes", reading.peakReserved);
    fields("held_bytes", reading.held);
}

void describe(auto& fields, Period& period) {
    fields("number", period.number);
    fields("steps", period.steps);
    fields("batches", period.batches);
    fields("samples", period.samples);
    fields("elements", period.elements);
    fields("seconds", period.seconds);
    fields("losses", period.losses);
    fields("steps_with_loss", period.stepsWithLoss);
    fields("memory", period.memory);
    fields("sampled", period.sampled);
}

void describe(auto& fields, ScriptRank& rank) {
    fields("rank", rank.rank);
    fields("host", rank.host);
    fields("pid", rank.pid);
    fields("devices", rank.devices);
    fields("whole", rank.whole);
    fields("steady", rank.steady);
}

void describe(auto& fields, Leak& leak) {
    describeLine(fields, leak.line);
    fields("bytes_per_step", leak.bytesPerStep);
    fields("graph_nodes_per_step", leak.graphNodesPerStep);
    fields("device", leak.device);
    fields("between_epochs", leak.betweenEpochs);
    fields("at_least", leak.atLeast);
    describeHolder(fields, leak.holder);
    fields("freed_after_steps", leak.freedAfterSteps);
}

void describe(auto& fields, ScriptCause& cause) {
    fields("code", cause.code);
    describeLine(fields, cause.line);
    fields("seconds", cause.seconds);
    fields("bytes", cause.bytes);
    fields("minor", cause.isMinor);
}

void describe(auto& fields, Inference& inference) {
    fields("latency", inference.latency);
    fields("p90_ms", inference.p90Milliseconds);
    fields("p99_ms", inference.p99Milliseconds);
    fields("keeps_graph", inference.keepsGraph);
    fields("first_pass", inference.firstPass);
}

void describe(auto& fields, NotFinite& first) {
    fields("step", first.step);
    fields("phase", first.phase);
    fields("birth", first.birth);
    fields("collapsed_to", first.collapsedTo);
}

void describe(auto& fields, NormRow& row) {
    fields("step", row.step);
    fields("gradients", row.gradients);
    fields("weights", row.weights);
}

void describe(auto& fields, Norms& norms) {
    fields("layers", norms.layers);
    fields("rows", norms.rows);
    fields("without_gradient", norms.withoutGradient);
    fields("not_optimized", norms.notOptimized);
}

void describe(auto& fields, Script& script) {
    fields("command", script.command);
    fields("folder", script.folder);
    fields("pid", script.pid);
    fields("state", script.state);
    fields("exit_status", script.exitStatus);
    fields("ranks", script.ranks);
    fields("shown_rank", script.shownRank);
    fields("slowest_rank", script.slowestRank);
    fields("runs", script.runs);
    fields("shown_run", script.shownRun);
    fields("optimizers", script.optimizers);
    fields("steps", script.steps);
    fields("epochs", script.epochs);
    fields("validations", script.validations);
    fields("leaks", script.leaks);
    fields("waits", script.waits);
    fields("out_of_memory", script.outOfMemory);
    fields("inference", script.inference);
    fields("sampled_batch", script.sampledBatch);
    fields("loader_workers", script.loaderWorkers);
    fields("first_nonfinite", script.firstNotFinite);
    fields("norms", script.norms);
    fields("watches_values", script.watchesValues);
    fields("causes", script.causes);
}

/// Without its model and its packed parts.
void describe(auto& fields, Run& run) {
    fields("id", run.label.id);
    fields("name", run.label.name);
    fields("date", run.label.date);
    fields("number", run.label.number);
    fields("file", run.file);
    fields("origin", run.origin);
    fields("settings", run.settings);
    fields("execution", run.execution);
    fields("layers", run.layers);
    fields("flat_layers", run.flatLayers);
    fields("operators", run.operators);
    fields("kernels", run.kernels);
    fields("trace", run.trace);
    fields("snapshot", run.snapshot);
    fields("script", run.script);
    fields("sweep", run.sweep);
    fields("forecast", run.forecast);
    fields("roof", run.roof);
    fields("active_params", run.activeParams);
    fields("values", run.values);
    fields("tuning", run.tuning);
    fields("history", run.history);
    fields("step", run.step);
    fields("notices", run.notices);
}

} // namespace layerscope
