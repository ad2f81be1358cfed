#include "core/protocol/messages.h"

#include "core/base/terminal_text.h"
#include "core/protocol/script_fields.h"
#include "core/protocol/tune_trial_fields.h"
#include "core/protocol/value_fields.h"

namespace layerscope {

template <>
constexpr bool writtenAsArray<TensorUse> = true;
template <>
constexpr bool writtenAsArray<Argument> = true;
template <>
constexpr bool writtenAsArray<OperatorTraits> = true;
template <>
constexpr bool writtenAsArray<Operation> = true;
template <>
constexpr bool writtenAsArray<Lifetime> = true;
template <>
constexpr bool writtenAsArray<TimedOperation> = true;

template <>
constexpr bool writtenAsArray<AllocationEvent> = true;

void describe(auto& fields, Greeting& greeting) {
    fields("protocol", greeting.protocol);
    fields("program", greeting.program);
    fields("capabilities", greeting.capabilities);
}

void describe(auto& fields, Request& request) {
    fields("libraries", request.libraries);
    fields("file", request.file);
    fields("settings", request.settings);
    fields("takes_turns", request.takesTurns);
}

void describe(auto& fields, Progress& progress) {
    fields("stage", progress.stage);
    fields("step", progress.step);
    fields("steps", progress.steps);
    fields("remaining_seconds", progress.remainingSeconds);
}

void describe(auto& fields, CudaBuild& build) {
    fields("version", build.version);
    fields("architectures", build.architectures);
}

void describe(auto& fields, DeviceList& list) {
    fields("cuda", list.cuda);
    fields("devices", list.devices);
    fields("libtorch", list.libTorchVersion);
    fields("threads", list.defaultThreads);
}

void describe(auto& fields, TensorUse& use) {
    fields("shape", use.spec.shape);
    fields("dtype", use.spec.dtype);
    fields("id", use.id);
    fields("bytes", use.bytes);
    fields("weight", use.weight);
    fields("on_host", use.onHost);
    fields("fresh", use.fresh);
    fields("layout", use.layout);
    fields("sparse_values", use.sparseValues);
}

void describe(auto& fields, Argument& argument) {
    fields("name", argument.name);
    fields("tensors", argument.tensors);
    fields("numbers", argument.numbers);
}

void describe(auto& fields, OperatorTraits& traits) {
    fields("composite", traits.composite);
    fields("pointwise", traits.pointwise);
    fields("view", traits.view);
    fields("in_place", traits.inPlace);
    fields("transformed", traits.transformed);
}

void describe(auto& fields, Operation& operation) {
    fields("name", operation.name);
    fields("depth", operation.depth);
    fields("call", operation.call);
    fields("phase", operation.phase);
    fields("traits", operation.traits);
    fields("arguments", operation.arguments);
    fields("outputs", operation.outputs);
    fields("peak_bytes", operation.peakBytes);
}

void describe(auto& fields, LayerCall& call) {
    fields("path", call.path);
    fields("caller", call.caller);
}

void describe(auto& fields, Lifetime& lifetime) {
    fields("bytes", lifetime.bytes);
    fields("role", lifetime.role);
    fields("born", lifetime.born);
    fields("died", lifetime.died);
    fields("freed_in", lifetime.freedIn);
}

void describe(auto& fields, OperatorLog& operatorLog) {
    fields("conditions", operatorLog.conditions);
    fields("calls", operatorLog.calls);
    fields("operations", operatorLog.operations);
    fields("inputs", operatorLog.inputs);
    fields("outputs", operatorLog.outputs);
    fields("lifetimes", operatorLog.lifetimes);
}

void describe(auto& fields, OperatorTimes& times) {
    fields("layer", times.layer);
    fields("name", times.name);
    fields("ms", times.milliseconds);
    fields("phase", times.phase);
}

void describe(auto& fields, TimedOperation& operation) {
    fields("call", operation.call);
    fields("name", operation.name);
    fields("phase", operation.phase);
    fields("ms", operation.milliseconds);
}

void describe(auto& fields, Timings& timings) {
    fields("warmup", timings.warmup);
    fields("latency_ms", timings.latencyMilliseconds);
    fields("operators", timings.operators);
    fields("weight_move_ms", timings.weightMoveMilliseconds);
    fields("input_move_ms", timings.inputMoveMilliseconds);
    fields("last_pass", timings.lastPass);
    fields("clock", timings.clock);
    fields("other_load", timings.otherLoad);
}

void describe(auto& fields, BatchTimings& timings) {
    fields("batch", timings.batch);
    fields("latency_ms", timings.latencyMilliseconds);
    fields("peak_bytes", timings.peakBytes);
    fields("failure", timings.failure);
}

void describe(auto& fields, AllocationEvent& event) {
    fields("block", event.block);
    fields("bytes", event.bytes);
}

void describe(auto& fields, Simulation& simulation) {
    fields("plan", simulation.plan);
    fields("events", simulation.events);
    fields("failure", simulation.failure);
    fields("refused", simulation.refused);
    fields("trace", simulation.operatorLog);
}

void describe(auto& fields, ScriptSteps& steps) {
    describe(fields, steps.loop);
    fields("follow_batch", steps.followBatch);
    fields("later_pass", steps.laterPass);
    fields("events", steps.events);
    fields("held", steps.heldBytes);
    fields("peaks", steps.peakBytes);
    fields("bounded_bytes", steps.boundedBytes);
    fields("keepers", steps.keepers);
    fields("made_up", steps.madeUp);
    fields("validated", steps.validated);
    fields("cut_short", steps.cutShort);
}

void describe(auto& fields, PlanLimits& limits) {
    fields("largest_batch", limits.largestBatch);
    fields("fixed_because", limits.fixedBecause);
    fields("parameters", limits.parameters);
    fields("largest_tokens", limits.largestTokens);
    fields("adaptable", limits.adaptable);
}

void describe(auto& fields, Dependency& dependency) {
    fields("kind", dependency.kind);
    fields("name", dependency.name);
    fields("fingerprint", dependency.fingerprint);
}

void describe(auto& fields, LiveBuild& live) {
    fields("model", live.model);
    fields("arguments", live.arguments);
    fields("inputs", live.inputs);
}

void describe(auto& fields, Built& built) {
    fields("live", built.live);
    fields("record", built.record);
    fields("batch", built.batch);
    fields("dependencies", built.dependencies);
    fields("graph", built.graph);
}

void describe(auto& fields, Place& place) {
    fields("layer", place.layer);
    fields("phase", place.phase);
}

void describe(auto& fields, Failure& failure) {
    fields("kind", failure.kind);
    fields("notice", failure.notice);
    fields("place", failure.place);
    fields("operation", failure.operation);
    fields("inputs", failure.inputs);
    fields("step", failure.step);
    fields("layer_inputs", failure.layerInputs);
    fields("cuts_trace", failure.cutsTrace);
}

void describe(auto& /*fields*/, Ready& /*ready*/) {}
void describe(auto& /*fields*/, Pause& /*pause*/) {}

void describe(auto& /*fields*/, Done& /*done*/) {}

namespace {

constexpr const char* greetingKey = "layerscope";

template <typename Value>
Value decodeInput(std::string_view line) {
    try {
        Value value;
        fromJson(parseJson(line), value);
        return value;
    } catch (const nlohmann::json::exception& error) {
        throw Error(std::string("The worker cannot read its request: ") + error.what());
    }
}

/// What a model or a library has raised, in its own words; null for a message that has no such text.
std::string* errorTextIn(Message& message) {
    if (auto* failure = std::get_if<Failure>(&message))
        return &failure->notice.text;
    if (auto* batch = std::get_if<BatchTimings>(&message))
        return &batch->failure;
    auto* simulation = std::get_if<Simulation>(&message);
    return simulation ? &simulation->failure : nullptr;
}

} // namespace

std::string encode(const Greeting& greeting) {
    return jsonText({{greetingKey, toJson(greeting)}}) + '\n';
}

std::string encode(const Request& request) {
    return jsonText(toJson(request)) + '\n';
}

std::string encode(const Plan& plan) {
    return jsonText(toJson(plan)) + '\n';
}

std::string encode(const std::optional<ValueTrial>& trial) {
    return jsonText(toJson(trial)) + '\n';
}

std::string encode(const std::optional<TuneTrial>& trial) {
    return jsonText(toJson(trial)) + '\n';
}

std::string encode(const Message& message) {
    return jsonText(toJson(message)) + '\n';
}

Request decodeRequest(std::string_view line) {
    return decodeInput<Request>(line);
}

Plan decodePlan(std::string_view line) {
    return decodeInput<Plan>(line);
}

std::optional<Message> decodeMessage(std::string_view line) {
    try {
        Message message;
        if (!readVariant(parseJson(line), message))
            return std::nullopt;
        if (std::string* error = errorTextIn(message))
            *error = withoutEscapes(*error);
        return message;
    } catch (const nlohmann::json::exception& error) {
        throw Error(std::string("The worker's answer cannot be read: ") + error.what(), Remedy::ShowDiagnostics);
    }
}

std::optional<Greeting> findGreeting(std::string_view line) {
    const auto start = line.find(std::string("{\"") + greetingKey + "\":");
    if (start == std::string_view::npos)
        return std::nullopt;
    try {
        Greeting greeting{.protocol = 0};
        fromJson(parseJson(line.substr(start)).at(greetingKey), greeting);
        return greeting;
    } catch (const std::exception&) {
        return std::nullopt;
    }
}

bool isRecorded(const Message& message) {
    return std::holds_alternative<OperatorLog>(message) || std::holds_alternative<Timings>(message) ||
           std::holds_alternative<BatchTimings>(message) || std::holds_alternative<Simulation>(message) ||
           std::holds_alternative<PlanLimits>(message) || std::holds_alternative<ScriptSteps>(message);
}

void addTo(Recording& recording, Message message) {
    if (auto* operatorLog = std::get_if<OperatorLog>(&message))
        recording.operatorLog = std::make_shared<const OperatorLog>(std::move(*operatorLog));
    else if (auto* timings = std::get_if<Timings>(&message))
        recording.timings = std::make_shared<const Timings>(std::move(*timings));
    else if (auto* batch = std::get_if<BatchTimings>(&message))
        recording.sweep.push_back(std::move(*batch));
    else if (auto* simulation = std::get_if<Simulation>(&message))
        recording.simulations.push_back(std::make_shared<const Simulation>(std::move(*simulation)));
    else if (auto* limits = std::get_if<PlanLimits>(&message))
        recording.limits = std::move(*limits);
    else if (auto* script = std::get_if<ScriptSteps>(&message))
        recording.script = std::make_shared<const ScriptSteps>(std::move(*script));
}

} // namespace layerscope
