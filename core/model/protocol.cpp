#include "core/model/protocol.h"

#include "core/model/error.h"

#include <nlohmann/json.hpp>

#include <array>

// nlohmann finds these by their names.
// NOLINTBEGIN(readability-identifier-naming, modernize-avoid-c-arrays)
template <typename T>
struct nlohmann::adl_serializer<std::optional<T>> {
    static void to_json(json& out, const std::optional<T>& value) { out = value ? json(*value) : json(); }
    static void from_json(const json& in, std::optional<T>& value) {
        value = in.is_null() ? std::nullopt : std::optional<T>(in.get<T>());
    }
};

namespace layerscope {

using nlohmann::json;

static void to_json(json& out, DType dtype) {
    out = dtypeName(dtype);
}
static void from_json(const json& in, DType& dtype) {
    dtype = parseDType(in.get_ref<const std::string&>()).value_or(DType::Unknown);
}
static void to_json(json& out, const InputSpec& input) {
    out = inputText(input);
}
static void from_json(const json& in, InputSpec& input) {
    input = parseInput(in.get_ref<const std::string&>());
}

// A trace has thousands of the next three, so they travel as arrays, without their keys.
static void to_json(json& out, const TensorUse& use) {
    out = json::array({use.spec.shape, use.spec.dtype, use.id, use.bytes, use.weight, use.onHost, use.fresh});
}
static void from_json(const json& in, TensorUse& use) {
    use = {{in.at(0).get<Shape>(), in.at(1).get<DType>()}, in.at(2), in.at(3), in.at(4), in.at(5), in.at(6)};
}
static void to_json(json& out, const Argument& argument) {
    out = json::array({argument.name, argument.tensors, argument.numbers});
}
static void from_json(const json& in, Argument& argument) {
    in.at(0).get_to(argument.name);
    in.at(1).get_to(argument.tensors);
    for (const auto& number : in.at(2)) // JSON has no infinity, which arrives as null
        argument.numbers.push_back(number.is_null() ? std::numeric_limits<double>::infinity() : number.get<double>());
}
static void to_json(json& out, const OperatorTraits& traits) {
    out = json::array({traits.composite, traits.pointwise, traits.view, traits.inPlace});
}
static void from_json(const json& in, OperatorTraits& traits) {
    traits = {in.at(0), in.at(1), in.at(2), in.at(3)};
}
static void to_json(json& out, const Done& /*done*/) {
    out = json::object();
}
static void from_json(const json& /*in*/, Done& /*done*/) {}

NLOHMANN_JSON_SERIALIZE_ENUM(Task, {{Task::ListDevices, "devices"}, {Task::Run, "run"}})
NLOHMANN_JSON_SERIALIZE_ENUM(DeviceKind,
                             {{DeviceKind::Cpu, "cpu"}, {DeviceKind::Gpu, "gpu"}, {DeviceKind::PlugIn, "plug-in"}})
NLOHMANN_JSON_SERIALIZE_ENUM(InputSource,
                             {{InputSource::File, "file"}, {InputSource::Guess, "guess"}, {InputSource::User, "user"}})
NLOHMANN_JSON_SERIALIZE_ENUM(FailureKind, {{FailureKind::Explained, "explained"},
                                           {FailureKind::InModel, "model"},
                                           {FailureKind::OutOfMemory, "memory"},
                                           {FailureKind::Signal, "signal"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(TrainSettings, epochs, steps, optimizer, mixedPrecision, frozen)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TrainingSetup, settings, mode, trainableParams, data, loss)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Epoch, number, peakAllocatedBytes, peakReservedBytes, heldBytes, seconds,
                                   batchesPerSecond, meanLoss)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Lifetime, bytes, role, born, died, freedIn)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(RunSettings, inputs, device, precision, threads, warmup, repeat, batch,
                                                microbatch, training)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Request, task, libraries, file, settings)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Progress, stage, step, steps, remainingSeconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Device, id, name, kind, memoryBytes, unavailableBecause, advice)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceList, devices, libTorchVersion, defaultThreads)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Operation, name, depth, call, phase, traits, arguments, outputs, peakBytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LayerCall, path, caller)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Conditions, device, precision, converted, threads, inputs, inputSource,
                                   libTorchVersion, microbatch, training)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Trace, conditions, calls, operations, inputs, outputs, lifetimes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(OperatorTimes, layer, name, milliseconds, phase)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Timings, warmup, latencyMilliseconds, operators)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Failure, kind, message, layer, operation, inputs, step)
// NOLINTEND(readability-identifier-naming, modernize-avoid-c-arrays)

namespace {

/// In the order of Message's alternatives.
constexpr std::array messageNames{"progress", "devices", "conditions", "epoch", "trace", "timings", "error", "done"};
static_assert(messageNames.size() == std::variant_size_v<Message>);

std::string asLine(const json& value) {
    return value.dump(-1, ' ', false, json::error_handler_t::replace) + '\n';
}

template <std::size_t Index = 0>
Message messageFrom(const json& value) {
    if constexpr (Index == messageNames.size())
        throw Error("The worker sent a message of an unknown kind. Is it from another version of Layerscope?");
    else if (const auto body = value.find(messageNames[Index]); body != value.end())
        return body->template get<std::variant_alternative_t<Index, Message>>();
    else
        return messageFrom<Index + 1>(value);
}

} // namespace

std::string encode(const Request& request) {
    return asLine(request);
}

std::string encode(const Message& message) {
    json value;
    std::visit([&](const auto& body) { value[messageNames.at(message.index())] = body; }, message);
    return asLine(value);
}

Request decodeRequest(std::string_view line) {
    try {
        return json::parse(line).get<Request>();
    } catch (const json::exception& error) {
        throw Error(std::string("The worker cannot read its request: ") + error.what());
    }
}

Message decodeMessage(std::string_view line) {
    try {
        return messageFrom(json::parse(line));
    } catch (const json::exception& error) {
        throw Error(std::string("The worker's answer cannot be read: ") + error.what());
    }
}

} // namespace layerscope
