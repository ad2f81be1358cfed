// Writes plain values to JSON and reads them back, both from one list of their fields.
#pragma once

#include "core/base/error.h"
#include "core/model/input_spec.h"

#include <nlohmann/json.hpp>

#include <cmath>
#include <optional>
#include <set>

namespace layerscope {

// A struct takes part through `describe(fields, value)`, which calls `fields("key", value.member)` for each member, and
// an enum through `jsonNames(value)`. What is unset or empty is left out, and a key that is absent keeps its default.

/// Set it for a struct of which there are thousands, to write its fields as an array without their keys.
template <typename Value>
constexpr bool writtenAsArray = false;

/// Throws Error for text that nests too deeply to be handled safely, and nlohmann's exception for what is not JSON.
nlohmann::json parseJson(std::string_view text);
/// On one line. Bytes that are not UTF-8 are replaced.
std::string jsonText(const nlohmann::json& value);

template <typename Value>
concept OptionalValue = std::is_same_v<Value, std::optional<typename Value::value_type>>;

template <typename Value>
concept ListValue = !std::is_same_v<Value, std::string> && requires(Value list) {
    list.insert(list.end(), *list.begin());
};

template <typename Value>
nlohmann::json toJson(const Value& value);
template <typename Value>
void fromJson(const nlohmann::json& in, Value& value);

struct FieldWriter {
    nlohmann::json out;

    template <typename Value>
    void operator()(const char* key, const Value& value) {
        nlohmann::json field = toJson(value);
        if (out.is_array())
            out.push_back(std::move(field));
        else if (!field.is_null() && !(field.is_array() && field.empty()))
            out[key] = std::move(field);
    }
};

struct FieldReader {
    const nlohmann::json& in;
    std::size_t next = 0;

    template <typename Value>
    void operator()(const char* key, Value& value) {
        if (in.is_array())
            fromJson(in.at(next++), value);
        else if (const auto field = in.find(key); field != in.end())
            fromJson(*field, value);
    }
};

template <typename Value>
nlohmann::json toJson(const Value& value) {
    using nlohmann::json;
    if constexpr (std::is_same_v<Value, double>) {
        return std::isfinite(value) ? json(value) : json(std::to_string(value)); // JSON has no "inf" or "nan"
    } else if constexpr (std::is_arithmetic_v<Value> || std::is_same_v<Value, std::string>) {
        return value;
    } else if constexpr (std::is_same_v<Value, DType>) {
        return dtypeName(value);
    } else if constexpr (std::is_same_v<Value, InputSpec>) {
        return inputText(value);
    } else if constexpr (std::is_enum_v<Value>) {
        return jsonNames(value).at(static_cast<std::size_t>(value));
    } else if constexpr (OptionalValue<Value>) {
        return value ? toJson(*value) : json();
    } else if constexpr (ListValue<Value>) {
        json list = json::array();
        for (const auto& item : value)
            list.push_back(toJson(item));
        return list;
    } else {
        FieldWriter fields{writtenAsArray<Value> ? json::array() : json::object()};
        describe(fields, const_cast<Value&>(value)); // the writer only reads
        return std::move(fields.out);
    }
}

template <typename Value>
void fromJson(const nlohmann::json& in, Value& value) {
    if constexpr (std::is_same_v<Value, double>) {
        value = in.is_string() ? std::strtod(in.get_ref<const std::string&>().c_str(), nullptr) : in.get<double>();
    } else if constexpr (std::is_arithmetic_v<Value> || std::is_same_v<Value, std::string>) {
        if (in.is_number_float())
            throw Error(in.dump() + " is not a whole number");
        in.get_to(value);
    } else if constexpr (std::is_same_v<Value, DType>) {
        value = parseDType(in.get_ref<const std::string&>()).value_or(DType::Unknown);
    } else if constexpr (std::is_same_v<Value, InputSpec>) {
        value = parseInput(in.get_ref<const std::string&>());
    } else if constexpr (std::is_enum_v<Value>) {
        const auto names = jsonNames(value);
        const auto found = std::find(names.begin(), names.end(), in.get_ref<const std::string&>());
        if (found == names.end())
            throw Error(in.dump() + " is not a value that this version knows");
        value = static_cast<Value>(found - names.begin());
    } else if constexpr (OptionalValue<Value>) {
        if (!in.is_null())
            fromJson(in, value.emplace());
    } else if constexpr (ListValue<Value>) {
        for (const auto& item : in.get_ref<const nlohmann::json::array_t&>()) {
            typename Value::value_type read{};
            fromJson(item, read);
            value.insert(value.end(), std::move(read));
        }
    } else {
        if (writtenAsArray<Value> ? !in.is_array() : !in.is_object())
            throw Error(std::string("a ") + in.type_name() + " stands in place of a record");
        FieldReader fields{in};
        describe(fields, value);
    }
}

} // namespace layerscope
