#include "core/report/tables/cell.h"

#include "core/base/text.h"
#include "core/base/units.h"

#include <fmt/format.h>

#include <cmath>

namespace layerscope {
namespace {

std::string specsText(const std::vector<TensorSpec>& specs) {
    std::vector<std::string> parts;
    parts.reserve(specs.size());
    for (const auto& spec : specs)
        parts.push_back(fmt::format("{}:{}", shapeText(spec.shape), dtypeName(spec.dtype)));
    return join(parts, " ");
}

} // namespace

Cell textCell(std::string_view text) {
    return text.empty() ? Cell() : Cell(std::string(text));
}

std::optional<double> numberIn(const Cell& cell) {
    if (const auto* whole = std::get_if<std::int64_t>(&cell))
        return static_cast<double>(*whole);
    if (const auto* real = std::get_if<double>(&cell))
        return *real;
    return std::nullopt;
}

std::string quantityText(double value, Unit unit) {
    switch (unit) {
    case Unit::Bytes:
        return bytesText(value);
    case Unit::Milliseconds:
        return timeText(value);
    case Unit::Rate:
        return rateText(value);
    case Unit::Ratio:
        return ratioText(value);
    case Unit::Error:
        return errorText(value);
    case Unit::Percent:
        return percentText(value);
    case Unit::Seconds:
        return value < 60 ? timeText(1000 * value) : longTimeText(value);
    case Unit::Number:
        return std::abs(value) < 1000 && value != std::floor(value) ? fmt::format("{:#.4g}", value)
                                                                    : fmt::format("{:.0f}", value);
    default:
        return countText(value);
    }
}

std::string displayText(const Cell& cell, Unit unit) {
    if (const auto number = numberIn(cell))
        return quantityText(*number, unit);
    if (const auto* specs = std::get_if<std::vector<TensorSpec>>(&cell))
        return shapesText(*specs);
    if (const auto* truth = std::get_if<bool>(&cell))
        return *truth ? "yes" : "no";
    return std::holds_alternative<std::monostate>(cell) ? std::string(unknownText) : rawText(cell);
}

std::string exactText(const Cell& cell, Unit unit) {
    if (const auto* whole = std::get_if<std::int64_t>(&cell))
        return groupedText(*whole) + (unit == Unit::Bytes ? " bytes" : "");
    if (std::holds_alternative<double>(cell))
        return rawText(cell) + (unit == Unit::Percent        ? "%"
                                : unit == Unit::Milliseconds ? " ms"
                                : unit == Unit::Seconds      ? " s"
                                                             : "");
    return std::holds_alternative<bool>(cell) ? displayText(cell, unit) : rawText(cell);
}

std::string rawText(const Cell& cell) {
    if (const auto* whole = std::get_if<std::int64_t>(&cell))
        return std::to_string(*whole);
    if (const auto* real = std::get_if<double>(&cell))
        return *real != 0 && std::abs(*real) < 1e-4 ? fmt::format("{:g}", *real) : fmt::format("{:.6f}", *real);
    if (const auto* specs = std::get_if<std::vector<TensorSpec>>(&cell))
        return specsText(*specs);
    if (const auto* names = std::get_if<std::set<std::string>>(&cell))
        return join({names->begin(), names->end()}, " ");
    if (const auto* truth = std::get_if<bool>(&cell))
        return *truth ? "true" : "false";
    const auto* text = std::get_if<std::string>(&cell);
    return text ? *text : "";
}

std::string changeText(const std::optional<double>& change, Unit unit) {
    if (!change)
        return std::string(unknownText);
    return *change == 0 ? "0" : (*change < 0 ? "\u2212" : "+") + quantityText(std::abs(*change), unit);
}

std::string withSpread(const std::string& value, const std::optional<double>& spread, std::string (*text)(double)) {
    return spread ? value + " \u00b1 " + text(*spread / 2) : value;
}

std::string rangeText(const Interval& milliseconds) {
    const std::string low = timeText(milliseconds.low);
    const std::string high = timeText(milliseconds.high);
    const auto space = low.rfind(' ');
    return (space != std::string::npos && high.ends_with(low.substr(space)) ? low.substr(0, space) : low) + " to " +
           high;
}

std::string durationText(const std::optional<Duration>& time) {
    if (time && time->range)
        return fmt::format("{} ({})", timeText(time->milliseconds), rangeText(*time->range));
    return time ? withSpread(timeText(time->milliseconds), time->spread, timeText) : std::string(unknownText);
}

} // namespace layerscope
