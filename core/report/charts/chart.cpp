#include "core/report/charts/chart.h"

#include "core/base/text.h"
#include "core/report/kinds/kind.h"
#include "core/report/kinds/names.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace layerscope {

Chart chartAbout(const Run& run, std::string title, std::string subject) {
    return {.title = std::move(title),
            .file = run.file,
            .subject = std::move(subject),
            .caption = dotted({fullName(run), conditionsText(run)})};
}

Chart::Series lineSeries(std::string name, Colour colour, std::vector<Chart::Point> points, std::size_t variant) {
    Chart::Series line{.name = std::move(name), .colour = colour, .points = std::move(points)};
    line.width = line.points.size() > 300 ? 1 : 2; // Qt draws wide lines through many points very slowly
    if (line.points.size() <= 60)
        line.symbol = static_cast<Chart::Symbol>(variant % 4);
    return line;
}

Chart::Box boundsOf(const std::vector<Chart::Series>& series) {
    Interval across{HUGE_VAL, -HUGE_VAL};
    Interval up = across;
    const auto include = [&](double x, double y) {
        across = {std::min(across.low, x), std::max(across.high, x)};
        up = {std::min(up.low, y), std::max(up.high, y)};
    };
    for (const Chart::Series& each : series) {
        for (const Chart::Point& point : each.points)
            include(point.x, point.y);
        for (const Chart::Box& box : each.boxes) {
            include(box.x.low, box.y.low);
            include(box.x.high, box.y.high);
        }
    }
    return across.low <= across.high ? Chart::Box{across, up} : Chart::Box{{1, 1}, {1, 1}};
}

void describeNearestPoints(Chart& chart) {
    chart.hitAt = [x = chart.x, y = chart.y, lines = chart.series](const Chart::Pointer& pointer) {
        const auto distance = [&](const Chart::Point& point) {
            return std::abs(x.logarithmic ? std::log(point.x / pointer.at.x) : point.x - pointer.at.x);
        };
        std::vector<std::string> texts;
        for (const Chart::Series& line : lines) {
            const auto point = std::ranges::min_element(line.points, {}, distance);
            if (point == line.points.end())
                continue;
            // A line without symbols that stays at one value, as a forecast's does, is about no x in particular.
            const bool isLevel = !line.symbol && line.points.size() == 2 && line.points[0].y == line.points[1].y;
            const auto place =
                fmt::format("{} {} \u00b7 ", x.title, quantityText(point->x, x.unit.value_or(Unit::Rate)));
            texts.push_back(fmt::format("{}{} \u00b7 {}", isLevel ? "" : place,
                                        quantityText(point->y, y.unit.value_or(Unit::Rate)), line.name));
        }
        return Chart::Hit{join(texts, "\n")};
    };
}

double shareOf(const Chart::Axis& axis, Interval view, double value) {
    return axis.logarithmic ? std::log(value / view.low) / std::log(view.high / view.low)
                            : (value - view.low) / (view.high - view.low);
}

} // namespace layerscope
