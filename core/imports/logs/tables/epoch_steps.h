// How a table's epochs and steps relate.
#pragma once

#include "core/imports/logs/series/series_builder.h"

#include <map>

namespace layerscope {

class EpochSteps {
public:
    /// For each row that has both.
    void add(double epoch, double step);

    std::size_t epochCount() const { return m_lastSteps.size(); }
    /// Whether no step came again in a later epoch, so that a step alone tells its epoch.
    bool stepsRunOn() const { return m_stepsRunOn; }
    /// The highest of each epoch, from points by step. Steps after the last known one are of the next epoch.
    SeriesBuilder byEpoch(const SeriesBuilder& byStep) const;

private:
    /// By epoch.
    std::map<double, double> m_lastSteps;
    bool m_stepsRunOn = true;
};

} // namespace layerscope
