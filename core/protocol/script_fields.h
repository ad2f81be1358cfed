// The JSON fields of the values that both a script's recording and saved runs hold. The keys are a stored format.
#pragma once

#include "core/model/recording/script_steps.h"
#include "core/protocol/value_fields.h"

namespace layerscope {

/// Among the fields of whatever has a line.
void describeLine(auto& fields, CodeLine& line) {
    fields("file", line.file);
    fields("line", line.number);
}

void describe(auto& fields, CodeLine& line) {
    describeLine(fields, line);
}

void describe(auto& fields, Birth& birth) {
    fields("layer", birth.layer);
    fields("operator", birth.operatorName);
    describeLine(fields, birth.line);
    fields("is_nan", birth.isNaN);
    fields("was_given", birth.wasGiven);
    fields("is_data", birth.isData);
    fields("phase", birth.phase);
}

void describe(auto& fields, Keeper& keeper) {
    describeLine(fields, keeper.line);
    fields("emptied", keeper.emptied);
}

void describe(auto& fields, ScriptLoop& loop) {
    fields("command", loop.command);
    fields("folder", loop.folder);
    fields("epochs", loop.epochs);
    fields("steps_per_epoch", loop.stepsPerEpoch);
    fields("most_steps", loop.mostSteps);
    fields("accumulation", loop.accumulation);
    fields("ranks", loop.ranks);
    fields("compiled", loop.compiled);
    fields("tf32", loop.tf32);
    fields("amp", loop.mixedPrecision);
    fields("loader_seconds", loop.loaderSeconds);
    fields("loader_workers", loop.loaderWorkers);
    fields("reads_values", loop.readsValues);
    fields("passes", loop.passes);
    fields("steps_run", loop.stepsRun);
    fields("kept_bytes_per_step", loop.keptBytesPerStep);
    fields("keeper", loop.keeper);
    fields("notices", loop.notices);
}

/// Among the fields of a leak.
void describeHolder(auto& fields, Holder& holder) {
    fields("holder", holder.name);
    fields("holder_kind", holder.kind);
    fields("keeps", holder.keeps);
    fields("item", holder.item);
    fields("made", holder.made);
}

void describe(auto& fields, HostWait& wait) {
    describeLine(fields, wait.line);
    fields("operator", wait.operatorName);
    fields("calls", wait.calls);
    fields("ms", wait.milliseconds);
}

void describe(auto& fields, MemoryFailure& failure) {
    fields("phase", failure.phase);
    fields("layer", failure.layer);
    describeLine(fields, failure.line);
    fields("device", failure.device);
    fields("step", failure.step);
    fields("survived", failure.survived);
    fields("batch", failure.batch);
    fields("elements", failure.elements);
    fields("optimizers", failure.optimizers);
    fields("requested_bytes", failure.requestedBytes);
    fields("held_bytes", failure.heldBytes);
    fields("reserved_bytes", failure.reservedBytes);
    fields("free_bytes", failure.freeBytes);
    fields("trainable_bytes", failure.trainableBytes);
    fields("weight_bytes", failure.weightBytes);
    fields("gradient_bytes", failure.gradientBytes);
    fields("optimizer_bytes", failure.optimizerBytes);
    fields("saved_bytes", failure.savedBytes);
    fields("other_tensor_bytes", failure.otherTensorBytes);
    fields("in_validation", failure.inValidation);
}

} // namespace layerscope
