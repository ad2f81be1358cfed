#include "core/protocol/messages.h"

#include "core/protocol/value_fields.h"

namespace layerscope {

constexpr auto jsonNames(Task /*task*/) {
    return std::array{"devices", "run"};
}
constexpr auto jsonNames(FailureKind /*kind*/) {
    return std::array{"explained", "model", "memory", "signal"};
}
constexpr auto jsonNames(Lifetime::Role /*role*/) {
    return std::array{"other", "weight", "gradient", "optimizer", "input"};
}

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

void describe(auto& fields, Request& request) {
    fields("task", request.task);
    fields("libraries", request.libraries);
    fields("file", request.file);
    fields("settings", request.settings);
}

void describe(auto& fields, Progress& progress) {
    fields("stage", progress.stage);
    fields("step", progress.step);
    fields("steps", progress.steps);
    fields("remaining_seconds", progress.remainingSeconds);
}

void describe(auto& fields, DeviceList& list) {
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

void describe(auto& fields, Trace& trace) {
    fields("conditions", trace.conditions);
    fields("calls", trace.calls);
    fields("operations", trace.operations);
    fields("inputs", trace.inputs);
    fields("outputs", trace.outputs);
    fields("lifetimes", trace.lifetimes);
}

void describe(auto& fields, OperatorTimes& times) {
    fields("layer", times.layer);
    fields("name", times.name);
    fields("ms", times.milliseconds);
    fields("phase", times.phase);
}

void describe(auto& fields, Timings& timings) {
    fields("warmup", timings.warmup);
    fields("latency_ms", timings.latencyMilliseconds);
    fields("operators", timings.operators);
    fields("weight_move_ms", timings.weightMoveMilliseconds);
    fields("input_move_ms", timings.inputMoveMilliseconds);
}

void describe(auto& fields, BatchTimings& timings) {
    fields("batch", timings.batch);
    fields("latency_ms", timings.latencyMilliseconds);
    fields("peak_bytes", timings.peakBytes);
    fields("failure", timings.failure);
}

void describe(auto& fields, Failure& failure) {
    fields("kind", failure.kind);
    fields("message", failure.message);
    fields("layer", failure.layer);
    fields("operation", failure.operation);
    fields("inputs", failure.inputs);
    fields("step", failure.step);
}

void describe(auto& /*fields*/, Done& /*done*/) {}

namespace {

/// In the order of Message's alternatives.
constexpr std::array messageNames{"progress", "devices", "conditions", "epoch", "trace",
                                  "timings",  "batch",   "forecast",   "error", "done"};
static_assert(messageNames.size() == std::variant_size_v<Message>);

template <std::size_t Index = 0>
Message messageFrom(const nlohmann::json& value) {
    if constexpr (Index == messageNames.size()) {
        throw Error("The worker sent a message of an unknown kind. Is it from another version of Layerscope?");
    } else if (const auto body = value.find(messageNames[Index]); body != value.end()) {
        std::variant_alternative_t<Index, Message> message;
        fromJson(*body, message);
        return message;
    } else {
        return messageFrom<Index + 1>(value);
    }
}

} // namespace

std::string encode(const Request& request) {
    return jsonText(toJson(request)) + '\n';
}

std::string encode(const Message& message) {
    nlohmann::json value;
    std::visit([&](const auto& body) { value[messageNames.at(message.index())] = toJson(body); }, message);
    return jsonText(value) + '\n';
}

Request decodeRequest(std::string_view line) {
    try {
        Request request;
        fromJson(parseJson(line), request);
        return request;
    } catch (const nlohmann::json::exception& error) {
        throw Error(std::string("The worker cannot read its request: ") + error.what());
    }
}

Message decodeMessage(std::string_view line) {
    try {
        return messageFrom(parseJson(line));
    } catch (const nlohmann::json::exception& error) {
        throw Error(std::string("The worker's answer cannot be read: ") + error.what());
    }
}

} // namespace layerscope
