#include "core/imports/logs/tables/epoch_steps.h"

#include <cmath>

namespace layerscope {

void EpochSteps::add(double epoch, double step) {
    if (m_lastSteps.size() >= SeriesBuilder::mostPoints)
        return;
    const auto [entry, isNew] = m_lastSteps.try_emplace(std::ceil(epoch), step);
    entry->second = std::max(entry->second, step);
    if (isNew && entry != m_lastSteps.begin())
        m_stepsRunOn &= step > std::prev(entry)->second;
}

SeriesBuilder EpochSteps::byEpoch(const SeriesBuilder& byStep) const {
    SeriesBuilder points;
    auto epoch = m_lastSteps.begin();
    for (const auto& [step, bytes] : byStep.points()) {
        while (epoch != m_lastSteps.end() && epoch->second < step)
            ++epoch;
        points.add(epoch == m_lastSteps.end() ? m_lastSteps.rbegin()->first + 1 : epoch->first,
                   static_cast<double>(bytes));
    }
    return points;
}

} // namespace layerscope
