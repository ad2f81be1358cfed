// Gathers the points of a series from a log of any length, in bounded memory.
#pragma once

#include "core/model/recording/memory.h"

namespace layerscope {

/// Keeps the largest value at each x, in whatever order they come, as from several ranks or a resumed run. Past
/// `mostPoints` it keeps only the highest point of each interval of x, so every point is real and no peak is lost.
class SeriesBuilder {
public:
    static constexpr std::size_t mostPoints = 50'000;

    /// Ignores a value that no memory can have.
    void add(double x, double bytes);
    std::vector<MemoryPoint> points() const;
    bool empty() const { return m_points.empty(); }
    bool thinned() const { return m_stretch > 0; }

private:
    double stretchOf(double x) const;
    void merge(std::vector<MemoryPoint>& points) const;

    std::vector<MemoryPoint> m_points;
    /// The width of an interval; 0 while every x is kept.
    double m_stretch = 0;
};

} // namespace layerscope
