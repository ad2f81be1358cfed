// The JSON fields of the trials of a check of values, and of their answers.
#pragma once

#include "core/model/recording/value_trials.h"
#include "core/protocol/script_fields.h"

namespace layerscope {

void describe(auto& fields, ValueTrial& trial) {
    fields("kind", trial.kind);
    fields("exact", trial.exact);
    fields("lowered", trial.lowered);
    fields("inspected", trial.inspected);
    fields("widened", trial.widened);
    fields("on_host", trial.onHost);
    fields("compiled", trial.compiled);
    fields("code", trial.code);
    fields("most_seconds", trial.mostSeconds);
}

void describe(auto& fields, OutputValues& output) {
    fields("shape", output.shape);
    fields("reference_shape", output.referenceShape);
    fields("dtype", output.dtype);
    fields("error", output.error);
    fields("agreeing", output.agreeing);
    fields("answers", output.answers);
    fields("made_by", output.madeBy);
}

void describe(auto& fields, SurveyedLayer& layer) {
    fields("path", layer.path);
    fields("error", layer.error);
    fields("own_error", layer.ownError);
    fields("max_abs", layer.largest);
    fields("nonfinite", layer.notFinite);
    fields("dtype", layer.dtype);
    fields("order", layer.order);
    fields("has_birth", layer.hasBirth);
    fields("weight_error", layer.weightError);
}

void describe(auto& fields, InspectedOperator& inspected) {
    fields("operator", inspected.name);
    describeLine(fields, inspected.line);
    fields("settings", inspected.settings);
    fields("dtype", inspected.dtype);
    fields("error", inspected.error);
    fields("max_abs", inspected.largest);
    fields("elements", inspected.elements);
    fields("infinities", inspected.infinities);
    fields("nans", inspected.nans);
    fields("undefined", inspected.undefined);
    fields("flushed", inspected.flushed);
    fields("reads_flushed", inspected.readsFlushed);
    fields("reads_infinite_weight", inspected.readsInfiniteWeight);
}

void describe(auto& fields, ValueAnswer& answer) {
    fields("outputs", answer.outputs);
    fields("output_counts", answer.outputCounts);
    fields("layers", answer.layers);
    fields("operators", answer.operators);
    fields("reference_operators", answer.referenceOperators);
    fields("reference_birth", answer.referenceBirth);
    fields("wide", answer.wide);
    fields("forced", answer.forced);
    fields("live_names", answer.liveNames);
    fields("is_random", answer.isRandom);
    fields("is_live", answer.isLive);
}

} // namespace layerscope
