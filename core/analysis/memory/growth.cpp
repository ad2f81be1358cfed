#include "core/analysis/memory/growth.h"

#include "core/analysis/costs/statistics.h"
#include "core/base/units.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

namespace layerscope {
namespace {

constexpr std::size_t fewestPoints = 5;
/// A rise at the end alone needs more, since there are several ends to try.
constexpr std::size_t fewestLatePoints = 8;
constexpr std::size_t mostPoints = 200;

struct Point {
    double x;
    double y;
};

using Points = std::span<const Point>;

Point medianPoint(Points points) {
    std::vector<double> xs;
    std::vector<double> ys;
    for (const auto& [x, y] : points) {
        xs.push_back(x);
        ys.push_back(y);
    }
    return {median(std::move(xs)), median(std::move(ys))};
}

/// The median point of each of `count` equal intervals.
std::vector<Point> condensed(Points points, std::size_t count) {
    count = std::min(count, points.size());
    std::vector<Point> medians;
    for (std::size_t i = 0; i < count; ++i) {
        const std::size_t first = i * points.size() / count;
        medians.push_back(medianPoint(points.subspan(first, (i + 1) * points.size() / count - first)));
    }
    return medians;
}

/// Theil and Sen's estimate, which a few spikes do not move.
double medianSlope(Points points) {
    std::vector<double> slopes;
    for (std::size_t i = 0; i < points.size(); ++i) {
        for (std::size_t j = 0; j < i; ++j)
            slopes.push_back((points[i].y - points[j].y) / (points[i].x - points[j].x));
    }
    return median(std::move(slopes));
}

/// Whether noise alone would give this slope less than about once in a thousand times.
bool standsOutFromNoise(Points points, double slope) {
    const auto count = static_cast<double>(points.size());
    std::vector<double> residuals;
    for (const auto& [x, y] : points)
        residuals.push_back(y - slope * x);
    const double level = median(residuals);
    const double middle = medianPoint(points).x;
    double squares = 0;
    double spreadOfX = 0;
    for (std::size_t i = 0; i < points.size(); ++i) {
        residuals[i] = std::abs(residuals[i] - level);
        squares += residuals[i] * residuals[i];
        spreadOfX += (points[i].x - middle) * (points[i].x - middle);
    }
    // The median deviation ignores spikes, but from few points it is far too small.
    const double freedom = count - 2;
    const double noise = count < 12 ? std::sqrt(squares / freedom) : 1.4826 * median(residuals);
    const double studentsT = 4 + 80 / (freedom * freedom);
    return slope * std::sqrt(spreadOfX) > studentsT * noise;
}

/// The bytes for each unit of x, if these points rise steadily from the first to the last.
std::optional<double> steadySlope(Points all) {
    const auto points = condensed(all, mostPoints);
    const double slope = medianSlope(points);
    if (slope * (points.back().x - points.front().x) < 0.001 * points.back().y || !standsOutFromNoise(points, slope))
        return std::nullopt;
    // A jump rises in one quarter only, and a curve that levels off rises too little in the last.
    const auto quarters = condensed(points, 4);
    const auto rise = [&](std::size_t from, std::size_t to) {
        return (quarters[to].y - quarters[from].y) / (quarters[to].x - quarters[from].x);
    };
    const double whole = rise(0, 3);
    const bool steady = whole > 0 && rise(0, 1) > 0.25 * whole && rise(1, 2) > 0.25 * whole && rise(2, 3) > 0.6 * whole;
    return steady ? std::optional(slope) : std::nullopt;
}

struct Rise {
    double slope = 0;
    std::optional<double> fromX;
};

/// A steady rise in the last `count` points. It must pass all that came before, or it may be one tooth of a saw.
std::optional<Rise> lateRise(Points points, std::size_t count) {
    const auto slope = steadySlope(points.last(count));
    if (!slope)
        return std::nullopt;
    const auto earlier = condensed(points.first(points.size() - count), mostPoints);
    const Point late = medianPoint(points.last(count / 2));
    if (std::ranges::any_of(earlier, [&](const Point& each) { return each.y >= late.y; }))
        return std::nullopt;
    // The end of a curve that levels off looks straight too, but there the rise was steeper before.
    const Points before = Points(earlier).first((earlier.size() + 1) / 2);
    if (medianSlope(before) > 0.5 * *slope)
        return std::nullopt;
    // It began where its line meets the level before it.
    const double lateSlope = medianSlope(condensed(points.last(count / 2), mostPoints));
    const double level = medianPoint(before).y;
    const double start = late.x - (late.y - level) / std::max(*slope, lateSlope);
    const auto first = std::ranges::find_if(points, [&](const Point& each) { return each.x > start; });
    const Points rising(first, points.end());
    if (const auto whole = rising.size() >= fewestLatePoints ? steadySlope(rising) : std::nullopt)
        return Rise{*whole, first->x};
    return rising.size() > count ? std::optional(Rise{*slope, points.last(count).front().x}) : std::nullopt;
}

std::optional<Rise> steadyRise(const MemorySeries& series) {
    std::vector<Point> all;
    for (const auto& [x, bytes] : series.points)
        all.push_back({x, static_cast<double>(bytes)});
    const Points afterWarmUp = Points(all).subspan(std::max<std::size_t>(1, all.size() / 5));
    if (const auto slope = steadySlope(afterWarmUp))
        return Rise{*slope, std::nullopt};
    for (std::size_t count = afterWarmUp.size() * 2 / 3; count >= std::max(fewestLatePoints, all.size() / 50);
         count = count * 2 / 3) {
        if (const auto rise = lateRise(afterWarmUp, count))
            return rise;
    }
    return std::nullopt;
}

/// A peak that is never reset can only rise. One that has fallen has been reset.
bool mayOnlyRise(const MemorySeries& series) {
    const auto lower = [](const MemoryPoint& a, const MemoryPoint& b) { return a.bytes < b.bytes; };
    return series.reset == Reset::Never || (series.reset == Reset::Unknown && isPeak(series.measures) &&
                                            std::is_sorted(series.points.begin(), series.points.end(), lower));
}

/// The memory in use at the end of the series. If it measures what is held between steps, the peak within a step counts
/// instead, since the leak adds to that peak.
std::int64_t latestUse(const MemoryHistory& history, const MemorySeries& growing) {
    std::int64_t bytes = growing.points.back().bytes;
    for (const auto& other : history.series) {
        if (growing.measures == Measures::CurrentAllocated && other.measures == Measures::PeakAllocated &&
            !other.points.empty())
            bytes = std::max(bytes, other.points.back().bytes);
    }
    return bytes;
}

} // namespace

void assessGrowth(MemoryHistory& history) {
    history.trend = Trend::TooShort;
    history.growth.reset();
    bool settled = false;
    for (std::size_t index = 0; index < history.series.size() && !history.growth; ++index) {
        const MemorySeries& series = history.series[index];
        if (series.points.size() < fewestPoints)
            continue;
        const bool flat = series.points[series.points.size() / 5].bytes == series.points.back().bytes;
        const bool blind = mayOnlyRise(series) && !flat;
        const auto rise = blind ? std::nullopt : steadyRise(series);
        history.trend = std::max(history.trend, rise                ? Trend::Growing
                                                : blind && !settled ? Trend::CannotTell
                                                                    : Trend::Level);
        // A leak is memory that stays allocated. So if allocated memory is level, a rising peak is no leak.
        if (!rise && series.measures == Measures::CurrentAllocated) {
            history.trend = Trend::Level;
            settled = true;
        }
        if (!rise)
            continue;
        history.growth = {index, rise->slope, std::nullopt, rise->fromX};
        if (series.capacityBytes) {
            const auto room = static_cast<double>(*series.capacityBytes - latestUse(history, series));
            history.growth->fullAt = std::floor(series.points.back().x + std::max(0.0, room) / rise->slope) + 1;
        }
    }
}

std::pair<double, std::string> growthRate(const MemoryHistory& history) {
    // In the order of XUnit.
    constexpr std::array<std::pair<double, const char*>, 4> periods{
        {{1, "an epoch"}, {1000, "per 1000 steps"}, {3600, "an hour"}, {1000, "per 1000 samples"}}};
    const Growth growth = history.growth.value_or(Growth());
    const auto& [length, name] = periods.at(static_cast<std::size_t>(history.series.at(growth.series).xUnit));
    return {growth.bytesPerX * length, name};
}

std::string trendText(const MemoryHistory& history) {
    if (!history.growth) {
        return history.trend == Trend::Level ? "Memory shows no steady rise after warm-up."
               : history.trend == Trend::CannotTell
                   ? "Its peak rises, but a peak can only rise unless it is reset, so that says nothing of a trend."
                   : fmt::format("It takes {} points to tell a trend.", fewestPoints);
    }
    const MemorySeries& series = history.series.at(history.growth->series);
    const auto [bytes, period] = growthRate(history);
    const bool namedByKind = series.measures != Measures::Unknown && series.measures != Measures::WholeDevice;
    const auto at = [&](double x) {
        return series.xUnit == XUnit::Second ? longTimeText(x) + " after the log's start"
                                             : fmt::format("{} {:.0f}", nameOf(series.xUnit), x);
    };
    std::string text = fmt::format("Memory is growing steadily{}, by {} {} ({}), which suggests a leak.",
                                   history.growth->fromX ? " from " + at(*history.growth->fromX) : "", bytesText(bytes),
                                   period, namedByKind ? nameOf(series.measures) : series.name);
    if (const auto full = history.growth->fullAt; full && series.capacityBytes) {
        text += fmt::format(" At this rate {} would run out {}.", bytesText(*series.capacityBytes),
                            (series.xUnit == XUnit::Second ? "" : "at ") + at(*full));
    }
    return text;
}

} // namespace layerscope
