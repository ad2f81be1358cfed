// The JSON fields of the trials of a tuning, and of their answers.
#pragma once

#include "core/model/recording/tune_trials.h"
#include "core/protocol/value_trial_fields.h"

namespace layerscope {

void describe(auto& fields, TuneTrial& trial) {
    fields("kind", trial.kind);
    fields("code", trial.code);
    fields("timing_seconds", trial.timingSeconds);
    fields("most_seconds", trial.mostSeconds);
    fields("goes_on", trial.goesOn);
    fields("batches", trial.batches);
    fields("values", trial.values);
    fields("dtype", trial.precision);
    fields("autocast", trial.autocast);
    fields("quantize", trial.quantization);
}

void describe(auto& fields, TuneFacts& facts) {
    fields("pass_ms", facts.passMilliseconds);
    fields("operators", facts.operators);
    fields("linear_layers", facts.linearLayers);
    fields("chooses_attention", facts.choosesAttention);
    fields("has_int8", facts.hasInt8);
    fields("why_no_compiler", facts.whyNoCompiler);
    fields("live_names", facts.liveNames);
    fields("float32_ms", facts.float32Milliseconds);
    fields("float16_ms", facts.float16Milliseconds);
    fields("bfloat16_ms", facts.bfloat16Milliseconds);
}

void describe(auto& fields, TuneAnswer& answer) {
    fields("clock", answer.clock);
    fields("facts", answer.facts);
    fields("failure", answer.failure);
    fields("is_late", answer.isLate);
    fields("baseline_ms", answer.baselineMilliseconds);
    fields("latency_ms", answer.latencyMilliseconds);
    fields("setup_seconds", answer.setupSeconds);
    fields("values", answer.values);
    fields("layers_before", answer.layersBefore);
    fields("layers_after", answer.layersAfter);
    fields("batches", answer.batches);
}

} // namespace layerscope
