// The types that the table of settings is made with: how each is checked, and turned from text into a member and back.
// Only the table includes this.
#pragma once

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/imports/logs/values/quantity.h"
#include "core/workspace/preferences/card_table.h"
#include "core/workspace/settings/setting_table.h"

#include <QLocale>
#include <QRegularExpression>
#include <QStringList>

#include <algorithm>
#include <cmath>

namespace layerscope::setting_types {

using Kind = SettingType::Kind;
using Choices = std::vector<SettingType::Choice>;

template <typename Value>
using Member = Value& (*)(SettingValues&);

// The parts of a task. A setting is applied only to a task that takes it, and after the one that it needs.

inline ForecastTask& forecastIn(SettingValues& values) {
    return std::get<ForecastTask>(values.settings.task);
}

inline TrainSettings& trainingIn(SettingValues& values) {
    auto* train = std::get_if<TrainTask>(&values.settings.task);
    return train ? train->training : forecastIn(values).training.value();
}

inline Lora& loraIn(SettingValues& values) {
    std::optional<Lora>& lora = trainingIn(values).lora;
    return lora ? *lora : lora.emplace();
}

template <typename Value>
std::string textOf(const Value& value) {
    if constexpr (std::is_same_v<Value, std::string>) {
        return value;
    } else if constexpr (std::is_arithmetic_v<Value>) {
        return QString::number(static_cast<double>(value), 'f', QLocale::FloatingPointShortest).toStdString();
    } else if constexpr (std::is_same_v<Value, std::chrono::seconds>) {
        return textOf(value.count());
    } else if constexpr (std::is_same_v<Value, DType>) {
        return std::string(dtypeName(value));
    } else if constexpr (std::is_same_v<Value, InputSpec>) {
        return inputText(value);
    } else if constexpr (std::is_same_v<Value, Lora>) {
        return textOf(value.rank);
    } else if constexpr (requires { value.has_value(); }) {
        return value ? textOf(*value) : "";
    } else {
        std::vector<std::string> items(value.size());
        std::ranges::transform(value, items.begin(), textOf<typename Value::value_type>);
        return join(items, ", ");
    }
}

/// `parse` makes the member's value of a text, or throws Error.
template <typename Value, typename Parse>
SettingType parsed(SettingType type, Member<Value> member, Parse parse) {
    type.set = [=](SettingValues& values, const std::string& text) {
        member(values) = static_cast<Value>(parse(text));
    };
    type.get = [=](SettingValues values) { return textOf(member(values)); };
    return type;
}

inline std::int64_t parseNumber(const std::string& text, std::int64_t least, std::int64_t most) {
    if (const auto number = parseInteger(trimmed(text)); number && *number >= least && *number <= most)
        return *number;
    throw Error("'" + text + "' is not a whole number from " + groupedText(least) + " to " + groupedText(most) + ".");
}

template <typename Value>
SettingType number(Member<Value> member, std::int64_t least, std::int64_t most, const char* placeholder = "N") {
    return parsed({Kind::Number, placeholder, least, most}, member,
                  [=](const std::string& text) { return parseNumber(text, least, most); });
}

inline SettingType rank(Member<std::optional<Lora>> member, int most) {
    return parsed({Kind::Number, "RANK", 1, most}, member,
                  [=](const std::string& text) { return Lora{static_cast<int>(parseNumber(text, 1, most))}; });
}

inline SettingType share(Member<double> member, int leastPercent) {
    return parsed({Kind::Share, "F", leastPercent, 100}, member,
                  [least = leastPercent / 100.0](const std::string& text) {
                      if (const auto value = parseReal(text); value && *value >= least && *value <= 1)
                          return *value;
                      throw Error("'" + text + "' is not a number from " + textOf(least) + " to 1.");
                  });
}

inline SettingType tolerance(Member<std::optional<double>> member) {
    return parsed({Kind::Text, "E"}, member, [](const std::string& text) {
        if (const auto value = parseReal(trimmed(text)); value && *value >= 0 && std::isfinite(*value))
            return *value;
        throw Error("'" + text + "' is not a number from 0 up, such as 1e-3.");
    });
}

inline std::int64_t parseSize(const std::string& text, std::int64_t least) {
    if (const auto bytes = text == "0" ? 0 : parseMemorySize(text); bytes && *bytes >= least)
        return *bytes;
    throw Error("'" + text + "' is not a size. Write it with its unit, like 8GiB or 600MiB.");
}

inline SettingType size(Member<std::int64_t> member) {
    SettingType type =
        parsed({Kind::Size, "SIZE", 0, 99'999}, member, [](const std::string& text) { return parseSize(text, 0); });
    type.get = [=](SettingValues values) { return textOf(member(values) >> 20) + "MiB"; };
    return type;
}

/// `check` gives the text back, or throws Error.
template <typename Value>
SettingType text(Member<Value> member, const char* placeholder, std::string (*check)(const std::string&) = textOf) {
    return parsed({Kind::Text, placeholder}, member, check);
}

inline std::string callable(const std::string& text) {
    return contains(text, ":") ? text : throw Error("Write it as file.py:Net or package.module:Net.");
}

inline std::string byteUnit(const std::string& text) {
    return bytesPerUnit(text) ? text : throw Error("'" + text + "' is not one of " + join(byteUnits(), ", ") + ".");
}

inline DType parsePrecision(const std::string& name) {
    if (const auto type = parseDType(name); type && isPrecision(*type))
        return *type;
    throw Error("'" + name + "' is not float32, bfloat16, float16 or float64.");
}

template <typename Value>
SettingType precision(Member<Value> member) {
    return parsed({.kind = Kind::Choice, .choices = {{"float32"}, {"bfloat16"}, {"float16"}, {"float64"}}}, member,
                  parsePrecision);
}

inline SettingType cacheType(Member<std::optional<DType>> member) {
    const Choices usual{{"", "as the model"}, {dtypeName(DType::Float8E4M3FN), "fp8"}};
    return parsed({.kind = Kind::Choice, .placeholder = "DTYPE", .choices = usual}, member,
                  [](const std::string& name) {
                      const auto type = name.starts_with("fp8") || name.starts_with("float8") ? DType::Float8E4M3FN
                                                                                              : parseDType(name);
                      if (name != "auto" && !(type && (isPrecision(*type) || elementBytes(*type) == 1)))
                          throw Error("'" + name + "' is not auto, float32, bfloat16, float16 or fp8.");
                      return type;
                  });
}

/// `add` puts the items of one text into the list.
template <typename Item>
SettingType list(Member<std::vector<Item>> member, const char* placeholder,
                 void (*add)(std::vector<Item>&, const std::string&)) {
    return {.kind = Kind::List,
            .placeholder = placeholder,
            .set = [=](SettingValues& values, const std::string& text) { add(member(values), text); },
            .get = [=](SettingValues values) { return textOf(member(values)); }};
}

inline void addWhole(std::vector<std::string>& items, const std::string& text) {
    items.push_back(text);
}

/// The parts of `text` between separators, without the spaces, quotes and brackets of a list that is pasted from
/// Python.
inline void addParts(std::vector<std::string>& items, const std::string& text, const QRegularExpression& separator) {
    static const QRegularExpression wrapping(R"(^[\s"'\[(]+|[\s"'\])]+$)",
                                             QRegularExpression::UseUnicodePropertiesOption);
    for (QString part : QString::fromStdString(text).split(separator)) {
        if (!part.remove(wrapping).isEmpty())
            items.push_back(part.toStdString());
    }
}

inline void addWords(std::vector<std::string>& items, const std::string& text) {
    addParts(items, text, QRegularExpression(R"([,;\s])", QRegularExpression::UseUnicodePropertiesOption));
}

/// A module's name may have a space in it, so only commas part them.
inline void addPaths(std::vector<std::string>& items, const std::string& text) {
    for (const std::string_view path : split(text, ',')) {
        if (!trimmed(path).empty())
            items.emplace_back(trimmed(path));
    }
}

inline void addInputs(Inputs& inputs, const std::string& text) {
    for (const InputSpec& input : contains(text, "file:") ? Inputs{parseInput(text)} : parseInputs(text))
        inputs.push_back(input);
}

inline void addBatchSizes(std::vector<int>& sizes, const std::string& text) {
    std::vector<std::string> words;
    addWords(words, text);
    for (const std::string& word : words) {
        if (const auto size = static_cast<int>(parseNumber(word, 1, 1'000'000'000));
            !std::ranges::binary_search(sizes, size))
            sizes.insert(std::ranges::lower_bound(sizes, size), size);
    }
}

template <typename Enum>
Choices allOf() {
    Choices choices;
    for (const Enum value : valuesOf<Enum>())
        choices.push_back({nameOf(value), titleOf(value)});
    return choices;
}

/// The choices stand for the values of an enum, or for false and true, in their order. The member may be optional.
template <typename Value, typename Enum = Value>
SettingType choice(Member<Value> member, const Choices& choices, Kind kind = Kind::Choice) {
    SettingType type{.kind = kind, .choices = choices};
    type.set = [=, keys = type.keysText(", ")](SettingValues& values, const std::string& key) {
        const auto found = std::ranges::find(choices, key, &SettingType::Choice::key);
        if (found == choices.end())
            throw Error("'" + key + "' is not one of " + keys + ".");
        member(values) = static_cast<Enum>(found - choices.begin());
    };
    type.get = [=](SettingValues values) {
        const std::optional<Enum> value = member(values);
        return std::string(value ? choices.at(static_cast<std::size_t>(*value)).key : "");
    };
    return type;
}

inline SettingType onOff(Member<bool> member) {
    return choice(member, {{"false"}, {"true"}}, Kind::Switch);
}

// The rest are more than one member.

inline SettingType switchTo(Activity activity) {
    return {
        .kind = Kind::Switch,
        .set =
            [=](SettingValues& values, const std::string& text) {
                values.settings.task = text == "true" ? taskFor(activity) : values.settings.task;
            },
        .get = [=](const SettingValues& values) { return activityOf(values.settings) == activity ? "true" : "false"; }};
}

/// Without training, mixed precision sets the type of the weights.
inline SettingType orTypeOfWeights(SettingType mixed) {
    mixed.set = [set = mixed.set](SettingValues& values, const std::string& key) {
        if (values.settings.training())
            set(values, key);
        else if (key != "off")
            values.settings.precision =
                isOneOf(key, "bf16 fp16") ? parseDType(key) : throw Error("Use off, bf16 or fp16.");
    };
    mixed.get = [get = mixed.get](const SettingValues& values) {
        const std::optional<DType> type = values.settings.precision;
        return values.settings.training() ? get(values)
               : type == DType::BFloat16  ? "bf16"
               : type == DType::Float16   ? "fp16"
                                          : "off";
    };
    return mixed;
}

/// A server has only one way to share its work, so that one is not stored.
inline SettingType orByTensor(SettingType sharding) {
    for (auto& each : sharding.choices)
        each.activities = ForTrainingForecast;
    sharding.choices.push_back({"tensor", "Tensor", ForServing});
    sharding.set = [set = sharding.set](SettingValues& values, const std::string& key) {
        if (values.settings.training())
            set(values, key);
        else if (key != "tensor")
            throw Error("Serving takes only 'tensor'.");
    };
    sharding.get = [get = sharding.get](const SettingValues& values) {
        return values.settings.training() ? get(values) : "tensor";
    };
    return sharding;
}

inline void setCard(SettingValues& values, const std::string& name) try {
    const bool isAll = lowercase(name) == "all";
    forecastIn(values).card = isAll ? std::nullopt : std::optional(findCard(name));
    forecastIn(values).cards = isAll ? cardTable() : std::vector<Card>();
} catch (const Error& error) {
    throw Error(error.what() + std::string(parseMemorySize(name) ? " A size goes with --memory." : ""));
}

inline void setCardSize(SettingValues& values, const std::string& text) {
    forecastIn(values).card = Card{.bytes = parseSize(text, 1)};
    forecastIn(values).cards.clear();
}

inline void addPrice(SettingValues& values, const std::string& text) {
    const auto equals = text.rfind('=');
    const auto price = equals == std::string::npos ? std::nullopt : parseReal(trimmed(text.substr(equals + 1)));
    if (!price || *price < 0 || !std::isfinite(*price))
        throw Error("'" + text + "' is not a card and a number. Write it like T4=0.35, with a decimal point.");
    values.prices.hourly[findCard(trimmed(std::string_view(text).substr(0, equals))).name] = *price;
}

inline void addPrices(SettingValues& values, const std::string& text) {
    // A comma between digits is a decimal comma, which addPrice refuses, unless a card such as "4090=" follows it.
    std::vector<std::string> prices;
    addParts(prices, text, QRegularExpression(R"(;|,(?!\d+\s*(?:[,;]|$)))"));
    for (const std::string& price : prices.empty() ? std::vector{text} : prices)
        addPrice(values, price);
}

} // namespace layerscope::setting_types
