#include "core/report/charts/histogram.h"

#include "core/base/units.h"
#include "core/model/layers/model.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace layerscope {

Chart histogramChart(const TensorStatistics& statistics, const std::string& file, const std::string& path) {
    Chart chart{"Histogram", file, "histogram", fmt::format("{} \u00b7 {}", fileName(file), path)};
    const std::vector<std::int64_t>& bins = statistics.histogram;
    if (bins.empty())
        return chart;
    // Values that are all equal have one bin, which is drawn as a narrow bar around them.
    const auto count = static_cast<double>(bins.size());
    const double low = statistics.min.value_or(0);
    const double width =
        count > 1 ? statistics.max.value_or(0) / count - low / count : std::max(1.0, std::abs(low)) / 10;
    const double start = count > 1 ? low : low - width / 2;
    const double margin = count > 1 ? 1 : 10;
    const auto placeOf = [=](double bin) { return Interval{start + bin * width, start + (bin + 1) * width}; };
    chart.series = {{.mark = Chart::Mark::Boxes, .colour = Colour::ofSeries(0)}};
    for (std::size_t bin = 0; bin < bins.size(); ++bin) {
        if (bins[bin] > 0)
            chart.series[0].boxes.push_back({placeOf(static_cast<double>(bin)), {0, static_cast<double>(bins[bin])}});
    }
    chart.x = {.title = "Value", .range = {start - margin * width, start + (count + margin) * width}};
    chart.y = {.title = "Elements",
               .unit = Unit::Count,
               .range = {0, 1.08 * boundsOf(chart.series).y.high},
               .motion = Chart::Motion::Pans};
    chart.hitAt = [=](const Chart::Pointer& pointer) -> Chart::Hit {
        const double bin = std::floor((pointer.at.x - start) / width);
        if (!(bin >= 0 && bin < count))
            return {};
        return {fmt::format("{} from {:.4g} to {:.4g}", groupedText(bins[static_cast<std::size_t>(bin)]),
                            placeOf(bin).low, placeOf(bin).high)};
    };
    return chart;
}

} // namespace layerscope
