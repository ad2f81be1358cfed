#include "core/report/charts/batch_chart.h"

#include <algorithm>

namespace layerscope {

void plotAgainstSize(Chart& chart, std::vector<Chart::Series> lines) {
    std::erase_if(lines, [](const Chart::Series& line) { return line.points.empty(); });
    for (Chart::Series& line : lines)
        std::ranges::sort(line.points, {}, &Chart::Point::x);
    chart.series = std::move(lines);
    const Chart::Box all = boundsOf(chart.series);
    double top = all.y.high;
    for (const double level : chart.levels)
        top = std::max(top, level);
    chart.x.range =
        chart.x.logarithmic ? Interval{all.x.low / 1.15, all.x.high * 1.15} : Interval{0, all.x.high * 1.04 + 0.2};
    chart.y.range = {0, top > 0 ? 1.15 * top : 1};
    describeNearestPoints(chart);
}

void markSize(Chart& chart, std::int64_t size, std::string text) {
    const auto x = static_cast<double>(size);
    chart.labels.push_back({.text = std::move(text),
                            .x = x,
                            .endsAtX = shareOf(chart.x, chart.x.range, x) > 0.5,
                            .linesDown = static_cast<int>(chart.dividers.size() % 4)});
    chart.dividers.push_back(x);
}

} // namespace layerscope
