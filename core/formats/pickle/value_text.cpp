#include "core/formats/pickle/value_text.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/formats/io/byte_source.h"
#include "core/formats/pickle/pickle_text.h"

#include <fmt/format.h>

#include <array>
#include <bit>

namespace layerscope {

namespace {

using Kind = PickleValue::Kind;

template <typename Real>
std::string realText(Real real) {
    const std::string text = fmt::format("{}", real);
    return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

/// "f8", from numpy.dtype("f8", ...).
std::string_view numpyCode(const PickleValue& dtype) {
    return dtype.items.empty() ? "" : dtype.items[0]->text.substr(0, 20);
}

std::optional<std::string> numpyScalarText(const PickleValue& call) {
    const std::string_view code = numpyCode(*call.items[0]);
    const PickleValue& data = *call.items[1];
    const std::string bytes = data.kind == Kind::Object && !data.items.empty()
                                  ? latin1Bytes(data.items[0]->text.substr(0, 32))
                                  : std::string(data.text.substr(0, 16));
    if (bytes.empty() || bytes.size() > 8 || code.empty())
        return std::nullopt;
    const std::uint64_t bits = littleEndian(bytes, bytes.size());
    const auto unused = 64 - 8 * bytes.size();
    if (code == "f8" || code == "f4")
        return code == "f8" ? realText(std::bit_cast<double>(bits))
                            : realText(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
    if (code[0] == 'i' || code[0] == 'u')
        return code[0] == 'u' ? std::to_string(bits)
                              : std::to_string(static_cast<std::int64_t>(bits << unused) >> unused);
    return code == "b1" ? std::optional<std::string>(bits != 0 ? "True" : "False") : std::nullopt;
}

std::optional<std::string> inlineText(const PickleValue& value, int depth);

std::optional<std::string> itemsText(const std::vector<const PickleValue*>& items, int depth) {
    constexpr std::size_t mostItems = 12;
    constexpr std::size_t longest = 200;
    if (depth > 2 || items.size() > mostItems)
        return std::nullopt;
    std::string text;
    for (const auto* item : items) {
        const auto part = inlineText(*item, depth + 1);
        if (!part || text.size() + part->size() > longest)
            return std::nullopt;
        text.append(text.empty() ? "" : ", ").append(*part);
    }
    return text;
}

std::optional<std::string> objectText(const PickleValue& value, int depth) {
    const auto name = lastName(value.text);
    if (value.text.starts_with("numpy.")) {
        const PickleValue& array = name == "_reconstruct" && value.state ? *value.state : value;
        if ((name == "_reconstruct" || name == "_frombuffer") && array.items.size() > 3) {
            const std::size_t shape = name == "_frombuffer" ? 2 : 1;
            return fmt::format("shape ({}), dtype {}", itemsText(array.items[shape]->items, 2).value_or("?"),
                               numpyCode(*array.items[3 - shape]));
        }
        if (name == "scalar" && value.items.size() == 2)
            return numpyScalarText(value);
    }
    if (value.text == "_codecs.encode")
        return "bytes";
    const auto arguments = value.state || !value.entries.empty() ? std::nullopt : itemsText(value.items, depth);
    return arguments ? std::optional(fmt::format("{}({})", name, *arguments)) : std::nullopt;
}

std::optional<std::string> inlineText(const PickleValue& value, int depth) {
    constexpr std::size_t longest = 2000;
    switch (value.kind) {
    case Kind::None:
        return "None";
    case Kind::Bool:
        return value.integer != 0 ? "True" : "False";
    case Kind::Int:
        return std::to_string(value.integer);
    case Kind::Float:
        return realText(value.real);
    case Kind::String:
        return fmt::format("{0}{1}{2}{0}", depth > 0 ? "'" : "", value.text.substr(0, longest),
                           value.text.size() > longest ? "\u2026" : "");
    case Kind::Bytes:
        return bytesText(value.text.size());
    case Kind::Global:
        return std::string(value.text);
    case Kind::Object:
        return objectText(value, depth);
    case Kind::Dict:
        return value.entries.empty() ? std::optional<std::string>("{}") : std::nullopt;
    case Kind::Persistent:
        return depth > 0 ? std::nullopt : std::optional<std::string>("stored apart");
    default:
        const auto items = itemsText(value.items, depth);
        return !items ? items : value.kind == Kind::List ? "[" + *items + "]" : "(" + *items + ")";
    }
}

} // namespace

std::string typeText(const PickleValue& value) {
    constexpr std::array names{"None", "bool",  "int",  "float", "str", "bytes",
                               "list", "tuple", "dict", "name",  "",    "storage"};
    if (value.kind != Kind::Object)
        return names.at(static_cast<std::size_t>(value.kind));
    if (value.text.starts_with("numpy.") && isOneOf(lastName(value.text), "_reconstruct _frombuffer scalar"))
        return lastName(value.text) == "scalar" ? "numpy scalar" : "numpy.ndarray";
    return std::string(value.text.ends_with(".reduce_graph_module") ? "torch.fx.GraphModule" : value.text);
}

std::optional<std::string> plainText(const PickleValue& value) {
    return inlineText(value, 0);
}

std::string tensorText(const StoredTensor& tensor) {
    std::string text = shapeText(tensor.spec.shape, "\u00d7").append(" ").append(dtypeName(tensor.spec.dtype));
    if (!tensor.form.empty())
        text += ", " + tensor.form;
    return tensor.device.starts_with("cpu") ? text : text + ", saved on " + tensor.device;
}

} // namespace layerscope
