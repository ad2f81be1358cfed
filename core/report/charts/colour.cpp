#include "core/report/charts/colour.h"

#include <array>
#include <cmath>
#include <numbers>

namespace layerscope {

Colour Colour::ofFamily(Family family) {
    constexpr std::array colours{0x56B4E9U, 0xE69F00U, 0xCC79A7U, 0x7B52ABU,
                                 0x009E73U, 0x0072B2U, 0xF0E442U, 0x999999U};
    return {colours.at(static_cast<std::size_t>(family))};
}

Colour Colour::ofSeries(std::size_t place) {
    constexpr std::array first{0x1F83C6U, 0xE69F00U, 0x7B52ABU, 0x009E73U, 0xCC79A7U, 0x56B4E9U,
                               0x8C6D31U, 0x3F4FB5U, 0x9AA800U, 0x00B7B0U, 0xB39DDBU, 0x607D8BU};
    if (place < first.size())
        return {first.at(place)};
    constexpr double goldenTurn = 0.381966; // each hue is far from the last few
    std::uint32_t rgb = 0;
    for (const double channel : {0, 1, 2}) {
        const double wave = std::cos(2 * std::numbers::pi * (static_cast<double>(place) * goldenTurn - channel / 3));
        const double level = (place % 2 == 0 ? 100 : 150) + 70 * wave;
        rgb = rgb << 8U | static_cast<std::uint32_t>(channel == 2 ? std::max(level, 130.0) : level); // never a red
    }
    return {rgb};
}

Colour Colour::ofMemoryPart(std::size_t part) {
    return {std::array{0x0072B2U, 0x56B4E9U, 0x009E73U, 0xE69F00U, 0xCC79A7U}.at(part)};
}

Colour Colour::ofStepPart(std::size_t part) {
    return {std::array{0xE69F00U, 0x56B4E9U, 0x0072B2U, 0x7B52ABU, 0xA0A0A0U}.at(part)};
}

Colour Colour::ofChange(bool grown) {
    return {grown ? 0xD55E00U : 0x1F83C6U};
}

Colour Colour::contrasting() const {
    if (!rgb || opacity < 0.5)
        return {};
    const std::uint32_t brightness = (11 * (*rgb >> 16U) + 16 * (*rgb >> 8U & 0xFFU) + 5 * (*rgb & 0xFFU)) / 32;
    return {brightness > 110 ? 0x14171AU : 0xF2F3F5U};
}

} // namespace layerscope
