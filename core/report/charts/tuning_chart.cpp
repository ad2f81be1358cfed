#include "core/report/charts/tuning_chart.h"

#include "core/base/units.h"
#include "core/report/sections/tuning.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace layerscope {

Chart tuningChart(const Run& run) {
    // A log scale has no zero, so an error below the rounding of float32 is drawn there.
    constexpr double leastError = 1e-7;
    Chart chart = chartAbout(run, "Speed against error", "trials");
    if (!run.tuning)
        return chart;
    const Tuning& tuning = *run.tuning;
    const std::vector<TunedTrial> trials = listedTrials(tuning);
    const auto points = [](const char* name, Colour colour, Chart::Symbol symbol) {
        return Chart::Series{.name = name, .mark = Chart::Mark::Points, .colour = colour, .symbol = symbol};
    };
    chart.series = {points("accepted", Colour::ofSeries(0), Chart::Symbol::Disc),
                    points("no gain", Colour::muted(), Chart::Symbol::Square),
                    points("values differ", Colour::ofChange(true), Chart::Symbol::Cross),
                    points("the best", Colour::ofSeries(0), Chart::Symbol::Ring)};
    const double tolerance = std::max(tuning.tolerance, leastError);
    chart.x = {.title = "Output error (log scale)",
               .unit = Unit::Error,
               .range = {leastError / 3, std::max(3.0, 3 * tolerance)},
               .logarithmic = true};
    std::map<int, Chart::Point> spots;
    double fastest = 1;
    for (int place = 0; place < std::ssize(trials); ++place) {
        const TunedTrial& trial = trials[place];
        if (!trial.speedup || !trial.error)
            continue;
        const Chart::Point spot = spots[place] = {std::clamp(*trial.error, leastError, 1.0), *trial.speedup};
        fastest = std::max(fastest, spot.y);
        chart.series[trial.isAccepted() ? 0 : trial.valuesHold ? 1 : 2].points.push_back(spot);
        if (trial.isAccepted() && tuning.bestTrial() && trial.speedup == tuning.bestTrial()->speedup) {
            chart.series[3].points.push_back(spot);
            chart.labels.push_back(
                {.text = recipeText(trial.recipe), .x = spot.x, .y = 1.03 * spot.y, .endsAtX = spot.x > 1e-4});
        }
    }
    std::erase_if(chart.series, [](const Chart::Series& it) { return it.points.empty(); });
    chart.y = {"Speed-up", Unit::Ratio, {0, 1.25 * fastest}};
    chart.levels = {1};
    chart.dividers = {tolerance};
    chart.labels.push_back({.text = "tolerance", .x = tolerance, .colour = Colour::muted()});
    chart.hitAt = [trials, spots](const Chart::Pointer& pointer) -> Chart::Hit {
        Chart::Hit hit;
        double nearest = 14;
        for (const auto& [place, spot] : spots) {
            const double pixels = std::hypot(std::log(spot.x / pointer.at.x) / std::log(pointer.next.x / pointer.at.x),
                                             (spot.y - pointer.at.y) / (pointer.next.y - pointer.at.y));
            if (pixels < nearest) {
                nearest = pixels;
                hit = {fmt::format("{}\n{}, with an error of {}", recipeText(trials[place].recipe), ratioText(spot.y),
                                   errorText(trials[place].error.value_or(0))),
                       place};
            }
        }
        return hit;
    };
    return chart;
}

} // namespace layerscope
