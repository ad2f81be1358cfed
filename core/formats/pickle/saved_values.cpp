#include "core/formats/pickle/saved_values.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/formats/pickle/pickled_tensor.h"

#include <fmt/format.h>

namespace layerscope {
namespace {

using Kind = PickleValue::Kind;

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
        return {.name = name, .kind = InputKind::String, .value = std::string(value.text)};
    default:
        throw Error(fmt::format("It holds a {}, which is neither a tensor nor a plain value.",
                                value.kind == Kind::Object ? value.text : "Python object"));
    }
}

void collect(const PickleValue& value, const std::string& name, int depth, int& budget, std::vector<SavedValue>& out) {
    constexpr int deepest = 32;
    if (depth > deepest || --budget < 0)
        throw Error("Its inputs nest too deeply, or are too many.");
    if (auto tensor = asTensor(value, "data/")) {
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

std::vector<SavedValue> savedValues(const PickleValue& value, const std::string& name) {
    std::vector<SavedValue> values;
    int budget = 100'000;
    collect(value, name, 0, budget, values);
    return values;
}

} // namespace layerscope
