#include "core/formats/saved_values.h"

#include "core/model/error.h"
#include "core/model/text.h"

#include <fmt/format.h>

namespace layerscope {
namespace {

using Kind = PickleValue::Kind;

[[noreturn]] void rejectTensor() {
    throw Error("One of its tensors is described wrongly. Save or copy the file again.");
}

const PickleValue& item(const PickleValue& value, std::size_t index) {
    if (index >= value.items.size())
        rejectTensor();
    return *value.items[index];
}

Shape integers(const PickleValue& value) {
    // torch.Size is pickled as a call around a tuple.
    const PickleValue& sequence = value.kind == Kind::Object ? item(value, 0) : value;
    constexpr std::size_t mostDimensions = 64;
    if (!sequence.isSequence() || sequence.items.size() > mostDimensions)
        rejectTensor();
    Shape numbers;
    for (const auto* number : sequence.items) {
        if (number->kind != Kind::Int)
            rejectTensor();
        numbers.push_back(number->integer);
    }
    return numbers;
}

/// From "torch.FloatStorage" or "torch.float32".
DType dtypeNamed(const PickleValue& global) {
    std::string_view name = lastName(global.text);
    if (name.ends_with("Storage"))
        name.remove_suffix(std::string_view("Storage").size());
    if (const auto dtype = parseDType(name))
        return *dtype;
    throw Error(fmt::format("It has a tensor of the type '{}', which this version does not know.", global.text));
}

/// The arguments are (storage, offset, sizes, strides, ...), and the storage's id is (_, type, key, device, size).
StoredTensor stridedTensor(const PickleValue& call, bool namesItsDType) {
    const PickleValue& id = item(item(call, 0), 0);
    return {.spec = {integers(item(call, 2)), dtypeNamed(namesItsDType ? item(call, 6) : item(id, 1))},
            .strides = integers(item(call, 3)),
            .offset = item(call, 1).integer,
            .storage = item(id, 2).keyText(),
            .savedOnHost = item(id, 3).text.starts_with("cpu"),
            .requiresGrad = call.items.size() > 4 && call.items[4]->integer != 0};
}

std::optional<StoredTensor> rebuild(std::string_view function, const PickleValue& arguments, int depth) {
    constexpr int mostWrappers = 8;
    if (!function.starts_with("torch.") || !contains(function, "._rebuild_"))
        return std::nullopt;
    if (depth > mostWrappers)
        rejectTensor();
    const auto name = lastName(function);
    if (isOneOf(name, "_rebuild_tensor_v2 _rebuild_tensor_v3 _rebuild_tensor _rebuild_qtensor"))
        return stridedTensor(arguments, name == "_rebuild_tensor_v3");
    if (name == "_rebuild_meta_tensor_no_storage")
        return StoredTensor{.spec = {integers(item(arguments, 1)), dtypeNamed(item(arguments, 0))}};
    if (name == "_rebuild_from_type_v2") // a subclass: (function, class, arguments, state)
        return rebuild(item(arguments, 0).text, item(arguments, 2), depth + 1);
    if (name.starts_with("_rebuild_parameter")) {
        auto tensor = rebuild(item(arguments, 0).text, item(arguments, 0), depth + 1);
        if (tensor)
            tensor->wrappedAsParameter = true;
        return tensor;
    }
    // Leaving it out would make the totals wrong without a word.
    throw Error(fmt::format("It has a kind of tensor that this version cannot read ({}).", function));
}

InputSpec plainValue(const PickleValue& value, const std::string& name) {
    switch (value.kind) {
    case Kind::None:
        return {.name = name, .kind = InputKind::None};
    case Kind::Bool:
        return {.name = name, .kind = InputKind::Bool, .value = value.integer != 0 ? "true" : "false"};
    case Kind::Int:
        return {.name = name, .kind = InputKind::Int, .value = std::to_string(value.integer)};
    case Kind::Float:
        return {.name = name, .kind = InputKind::Float, .value = fmt::format("{}", value.real)};
    case Kind::String:
        return {.name = name, .kind = InputKind::String, .value = value.text};
    default:
        throw Error(fmt::format("It holds a {}, which is neither a tensor nor a plain value.",
                                value.kind == Kind::Object ? value.text : "Python object"));
    }
}

void collect(const PickleValue& value, const std::string& name, int depth, int& budget, std::vector<SavedValue>& out) {
    constexpr int deepest = 32;
    if (depth > deepest || --budget < 0)
        throw Error("Its inputs nest too deeply, or are too many.");
    if (auto tensor = asTensor(value)) {
        out.push_back({{.name = name, .shape = tensor->spec.shape, .dtype = tensor->spec.dtype}, std::move(tensor)});
    } else if (!value.entries.empty() || value.kind == Kind::Dict) {
        for (const auto& [key, entry] : value.entries)
            collect(*entry, childPath(name, key->keyText()), depth + 1, budget, out);
    } else if (value.isSequence() || (value.kind == Kind::Object && !value.items.empty() && !value.state)) {
        for (std::size_t i = 0; i < value.items.size(); ++i) // the Object is a named tuple
            collect(*value.items[i], childPath(name, std::to_string(i)), depth + 1, budget, out);
    } else {
        out.push_back({plainValue(value, name)});
    }
}

} // namespace

std::string StoredTensor::identity() const {
    return storage.empty() ? "" : fmt::format("{}@{}:{}", storage, offset, shapeText(spec.shape));
}

std::optional<StoredTensor> asTensor(const PickleValue& value) {
    return value.kind == Kind::Object ? rebuild(value.text, value, 0) : std::nullopt;
}

std::vector<SavedValue> savedValues(const PickleValue& value, const std::string& name) {
    std::vector<SavedValue> values;
    int budget = 100'000;
    collect(value, name, 0, budget, values);
    return values;
}

} // namespace layerscope
