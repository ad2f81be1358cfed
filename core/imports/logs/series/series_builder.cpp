#include "core/imports/logs/series/series_builder.h"

#include <algorithm>
#include <cmath>

namespace layerscope {

double SeriesBuilder::stretchOf(double x) const {
    return thinned() ? std::floor(x / m_stretch) : x;
}

void SeriesBuilder::add(double x, double bytes) {
    constexpr double limit = 1e17;
    if (!(bytes >= 0 && bytes < limit && std::abs(x) < limit))
        return;
    const MemoryPoint point{x, std::llround(bytes)};
    if (m_points.empty() || stretchOf(m_points.back().x) != stretchOf(x))
        m_points.push_back(point);
    else if (point.bytes > m_points.back().bytes)
        m_points.back() = point;
    if (m_points.size() < 2 * mostPoints)
        return;
    for (merge(m_points); m_points.size() > mostPoints; merge(m_points)) {
        // Twice the usual gap, so that one stray x far away does not thin all the rest.
        const std::size_t middle = m_points.size() / 2;
        m_stretch = 2 * std::max(m_stretch, m_points[middle].x - m_points[middle - 1].x);
    }
}

void SeriesBuilder::merge(std::vector<MemoryPoint>& points) const {
    const auto earlier = [](const MemoryPoint& a, const MemoryPoint& b) { return a.x < b.x; };
    if (!std::is_sorted(points.begin(), points.end(), earlier))
        std::stable_sort(points.begin(), points.end(), earlier);
    std::size_t kept = 0;
    for (std::size_t i = 0; i < points.size(); ++i) {
        if (kept == 0 || stretchOf(points[kept - 1].x) != stretchOf(points[i].x))
            points[kept++] = points[i];
        else if (points[i].bytes > points[kept - 1].bytes)
            points[kept - 1] = points[i];
    }
    points.resize(kept);
}

std::vector<MemoryPoint> SeriesBuilder::points() const {
    auto points = m_points;
    merge(points);
    return points;
}

} // namespace layerscope
