// Makes the forecast for one card from a Recording, and says which rehearsal it still lacks.
#pragma once

#include "core/protocol/messages.h"

#include <map>

namespace layerscope {

/// A rehearsal that a forecast needs next.
struct WantedPlan {
    Plan plan;
    /// What to tell the user while it is being made.
    Progress progress;
};

/// The result depends only on the task and the recording. The object just remembers the replays that it has done, since
/// it is asked again after each new rehearsal.
class Forecaster {
public:
    explicit Forecaster(ForecastTask task) : m_task(std::move(task)) {}

    /// As far as the recording allows. That has a trace, limits and at least one rehearsal.
    Forecast forecast(const Recording& recording);
    /// The first plan that the last forecast lacked; unset if it is complete.
    const std::optional<WantedPlan>& wanted() const { return m_wanted; }

private:
    /// Null if the recording lacks it, and then it is wanted.
    const Rehearsal* rehearsalOf(const Recording& recording, const Plan& plan, const Progress& progress);
    const ForecastPeaks& peaksOf(const Rehearsal& rehearsal);
    void searchBatches(const Recording& recording, std::int64_t budget, Forecast& found);
    void addUnfinishedSearch(const Recording& recording, Forecast& found);
    void addAlternatives(const Recording& recording, Forecast& found);

    ForecastTask m_task;
    std::optional<WantedPlan> m_wanted;
    std::map<const Rehearsal*, ForecastPeaks> m_replayed;
    std::optional<std::int64_t> m_margin;
};

} // namespace layerscope
