#include "core/report/charts/ticks.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace layerscope {
namespace {

double closestTo(double value, std::initializer_list<double> choices) {
    return *std::ranges::min_element(choices, {}, [value](double choice) { return std::abs(choice - value); });
}

double roundStep(double step) {
    const double magnitude = std::pow(10, std::floor(std::log10(step)));
    return magnitude * closestTo(step / magnitude, {1, 2, 2.5, 5, 10});
}

/// Bytes step in round numbers of KiB, MiB or GiB, long times in minutes or hours, and counts in whole numbers.
double stepOf(const Chart::Axis& axis, double size, double room) {
    if (!axis.rowNames.empty())
        return std::ceil(size / std::max(room, 1.0));
    const double exact = size / std::clamp(std::floor(room), 2.0, 5.0);
    const double step = roundStep(exact);
    if (axis.unit == Unit::Seconds && step > 30)
        return step > 3600 ? 3600 * std::round(step / 3600) : closestTo(step, {60, 120, 300, 600, 900, 1800, 3600});
    if (axis.unit == Unit::Bytes) {
        const double scale = std::pow(1024, std::max(0.0, std::floor(std::log2(size) / 10)));
        return std::max(1.0, roundStep(exact / scale) * scale);
    }
    return axis.unit == Unit::Count || axis.unit == Unit::Number ? std::max(1.0, std::floor(step)) : step;
}

std::vector<double> multiplesWithin(Interval view, double step) {
    const double first = std::ceil(view.low / step - 1e-9);
    const double last = std::floor(view.high / step + 1e-9);
    std::vector<double> values;
    for (int place = 0; place <= last - first; ++place)
        values.push_back((first + place) * step);
    return values;
}

/// On a logarithmic axis, sizes and ratios double from tick to tick, and all else grows tenfold.
std::vector<double> tickValues(const Chart::Axis& axis, Interval view, double room) {
    const bool isRatio = axis.unit == Unit::Ratio;
    if (!axis.logarithmic || (isRatio && view.high < 5.6 * view.low))
        return multiplesWithin(view, stepOf(axis, view.high - view.low, room));
    const bool isSize = axis.unit == Unit::Number;
    const double base = isRatio || isSize ? 2 : 10;
    const Interval powers{std::log(view.low) / std::log(base), std::log(view.high) / std::log(base)};
    const double stride = std::ceil((powers.high - powers.low) / std::clamp(1.7 * room, 2.0, isRatio ? 6.0 : 11.0));
    std::vector<double> values;
    for (const double power : multiplesWithin(powers, stride)) {
        if (power >= 0 || !isSize)
            values.push_back(std::pow(base, power));
    }
    return values;
}

std::string tickText(const Chart::Axis& axis, double value) {
    if (!axis.rowNames.empty())
        return value >= 0 && value < static_cast<double>(axis.rowNames.size())
                   ? axis.rowNames[static_cast<std::size_t>(value)]
                   : "";
    if (value == 0)
        return "0";
    return !axis.unit || (axis.unit == Unit::Count && std::abs(value) < 1) ? fmt::format("{:g}", value)
                                                                           : quantityText(value, *axis.unit);
}

} // namespace

std::vector<Tick> ticksOf(const Chart::Axis& axis, Interval view, double room) {
    std::vector<Tick> ticks;
    for (const double value : tickValues(axis, view, room))
        ticks.push_back({value, tickText(axis, value)});
    return ticks;
}

} // namespace layerscope
