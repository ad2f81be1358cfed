// Makes the forecast for one card from a Recording, and says which simulation it still lacks.
#pragma once

#include "core/analysis/timing/schedule.h"
#include "core/model/run.h"
#include "core/protocol/messages.h"

#include <map>

namespace layerscope {

/// A simulation that a forecast needs next.
struct WantedPlan {
    Plan plan;
    /// What to tell the user while it is being made.
    Progress progress;
};

/// The result depends only on the task and the recording. The object just remembers the replays that it has done, since
/// it is asked again after each new simulation.
class Forecaster {
public:
    /// `settings` are those of a forecast.
    explicit Forecaster(const RunSettings& settings);

    /// As far as the recording allows. That has an operator log, limits and at least one simulation.
    Forecast forecast(const Recording& recording);
    /// The first plan that the last forecast lacked; unset if it is complete.
    const std::optional<WantedPlan>& wanted() const { return m_wanted; }

    // These are as of the last forecast. They are empty for a card without a datasheet.
    const Workload& workload() const { return m_workload; }
    const std::optional<Schedule>& schedule() const { return m_schedule; }
    const std::vector<SweepPoint>& sweep() const { return m_sweep; }
    /// Why the sweep lacks a size; "" if it does not.
    const std::string& sweepFailure() const { return m_sweepFailure; }

private:
    /// Null if the recording lacks it, and then it is wanted.
    const Simulation* simulationOf(const Recording& recording, const Plan& plan, const Progress& progress);
    const ForecastPeaks& peaksOf(const Simulation& simulation);
    void searchBatches(const Recording& recording, std::int64_t budget, Forecast& found);
    void addUnfinishedSearch(const Recording& recording, Forecast& found);
    void addAlternatives(const Recording& recording, Forecast& found);
    void searchTokens(const Recording& recording, std::int64_t budget, Forecast& found);
    void addCombinations(const Recording& recording, std::int64_t budget, Forecast& found);
    /// Unset for a card without a datasheet.
    std::optional<Duration> timeOf(const Simulation& traced);
    void addTime(const Recording& recording, Forecast& found);
    void addSweep(const Recording& recording);
    void addOwnCard(const Recording& recording, Forecast& found);
    void addScript(const ScriptSteps& steps, Forecast& found) const;
    /// Whether a script with this margin ends before its leak has used that up.
    bool outlasts(const ScriptLoop& loop, std::int64_t marginBytes) const;
    void addCards(const Recording& recording, Forecast& found);

    ForecastTask m_task;
    std::optional<WantedPlan> m_wanted;
    std::map<const Simulation*, ForecastPeaks> m_replayed;
    std::map<const Simulation*, Duration> m_timed;
    std::optional<std::int64_t> m_margin;

    Tf32 m_tf32;
    bool m_autocastsToBFloat16;
    Workload m_workload;
    std::optional<Schedule> m_schedule;
    std::vector<SweepPoint> m_sweep;
    std::string m_sweepFailure;
    /// How many of the sweep's sizes have been dealt with.
    std::size_t m_swept = 0;
    /// For the table of cards: its rows, and one that searches the batch sizes for each.
    std::vector<CardForecast> m_rows;
    std::vector<Forecaster> m_searchers;
};

} // namespace layerscope
