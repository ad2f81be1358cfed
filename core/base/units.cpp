#include "core/base/units.h"

#include <fmt/format.h>

#include <cmath>
#include <vector>

namespace layerscope {
namespace {

std::string threeFigures(double value) {
    return fmt::format("{:.{}f}", value, std::abs(value) < 9.995 ? 2 : std::abs(value) < 99.95 ? 1 : 0);
}

/// Steps up a unit as soon as rounding would show a fourth digit.
std::string scaled(double value, double step, const std::vector<std::string_view>& units, bool wholeAtFirst) {
    std::size_t unit = 0;
    for (; std::abs(value) >= 999.5 && unit + 1 < units.size(); ++unit)
        value /= step;
    const std::string number = unit == 0 && wholeAtFirst ? fmt::format("{:.0f}", value) : threeFigures(value);
    return units[unit].empty() ? number : fmt::format("{} {}", number, units[unit]);
}

} // namespace

std::string countText(double count) {
    return scaled(count, 1000, {"", "k", "M", "G", "T", "P", "E"}, true);
}

std::string bytesText(double bytes) {
    return scaled(bytes, 1024, {"B", "KiB", "MiB", "GiB", "TiB", "PiB"}, true);
}

std::string timeText(double milliseconds) {
    return milliseconds == 0 ? "0" : scaled(milliseconds * 1000, 1000, {"\u00b5s", "ms", "s"}, false);
}

std::string longTimeText(double seconds) {
    const auto whole = std::llround(seconds);
    if (whole < 60)
        return fmt::format("{} s", whole);
    if (const auto hours = std::llround(seconds / 3600); hours >= 100)
        return fmt::format("{} days {} h", hours / 24, hours % 24);
    return whole < 3600 ? fmt::format("{} min {} s", whole / 60, whole % 60)
                        : fmt::format("{} h {} min", whole / 3600, whole / 60 % 60);
}

std::string errorText(double error) {
    if (!std::isfinite(error))
        return "not finite";
    if (error >= 1000 && error < 1e6)
        return groupedText(std::llround(error));
    return error != 0 && (error < 0.01 || error >= 1e6) ? fmt::format("{:.1e}", error)
                                                        : fmt::format("{:.{}g}", error, error < 1 ? 2 : 3);
}

std::string percentText(double percent) {
    return fmt::format("{:.1f}%", percent);
}

std::string groupedText(std::int64_t number) {
    std::string digits = std::to_string(number);
    for (auto at = std::ssize(digits) - 3; at > (number < 0 ? 1 : 0); at -= 3)
        digits.insert(at, ",");
    return digits;
}

std::string rateText(double rate) {
    if (std::abs(rate) >= 999.5e9)
        return fmt::format("{:.3g}", rate);
    return rate > 0 && rate < 0.1 ? fmt::format("{:#.2g}", rate) : scaled(rate, 1000, {"", "k", "M", "G"}, false);
}

std::string ratioText(double ratio) {
    return (ratio >= 999.5 && ratio < 1e9 ? groupedText(std::llround(ratio)) : rateText(ratio)) + "\u00d7";
}

} // namespace layerscope
