// One figure or word of a table, and how it is written for people and for programs.
#pragma once

#include "core/model/devices/duration.h"
#include "core/model/tensors/tensor_spec.h"

#include <optional>
#include <set>
#include <variant>

namespace layerscope {

/// std::monostate is an unknown value.
using Cell = std::variant<std::monostate, bool, std::int64_t, double, std::string, std::vector<TensorSpec>,
                          std::set<std::string>>;

enum class Unit { Text, Count, Bytes, Milliseconds, Percent, Seconds, Number, Rate, Ratio, Error };

template <typename Value>
Cell cellOf(const std::optional<Value>& value) {
    return value ? Cell(*value) : Cell();
}
/// Unknown for "".
Cell textCell(std::string_view text);
std::optional<double> numberIn(const Cell& cell);

/// A number rounded and with its unit.
std::string quantityText(double value, Unit unit);
/// For people: rounded, with its unit, and a dash if unknown.
std::string displayText(const Cell& cell, Unit unit);
/// For people: every digit, and the dtypes of shapes.
std::string exactText(const Cell& cell, Unit unit);
/// For programs: every digit, no unit, and "" if unknown.
std::string rawText(const Cell& cell);

/// "+1.20 ms"; a dash if unset.
std::string changeText(const std::optional<double>& change, Unit unit);
/// Adds "±" and half of the spread, if that is known.
std::string withSpread(const std::string& value, const std::optional<double>& spread, std::string (*text)(double));
/// "4.10 to 5.32 ms".
std::string rangeText(const Interval& milliseconds);
/// "41.2 ms ± 300 µs"; a dash if unset.
std::string durationText(const std::optional<Duration>& time);

} // namespace layerscope
