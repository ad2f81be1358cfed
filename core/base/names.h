// The names of an enum's values, from the one table that each enum has.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace layerscope {

/// One row of such a table. Beside its enum stands `constexpr auto namesOf(Enum)`, with a row for each value in order.
struct EnumName {
    /// For programs: in JSON, CSV, saved runs and on the command line. Keys are a contract.
    std::string_view key;
    /// For people. Defaults to the key.
    std::string_view title = key;
};

template <typename Enum>
std::string_view nameOf(Enum value) {
    return namesOf(value).at(static_cast<std::size_t>(value)).key;
}

template <typename Enum>
std::string_view titleOf(Enum value) {
    return namesOf(value).at(static_cast<std::size_t>(value)).title;
}

template <typename Enum>
std::vector<Enum> valuesOf() {
    std::vector<Enum> values;
    for (std::size_t place = 0; place < namesOf(Enum()).size(); ++place)
        values.push_back(static_cast<Enum>(place));
    return values;
}

template <typename Enum>
std::optional<Enum> valueNamed(std::string_view key) {
    const auto names = namesOf(Enum());
    for (std::size_t place = 0; place < names.size(); ++place) {
        if (names[place].key == key)
            return static_cast<Enum>(place);
    }
    return std::nullopt;
}

} // namespace layerscope
