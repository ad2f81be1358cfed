// The Forecaster's times: on its own card, at other batch sizes, and on every card of a table.
#include "core/analysis/forecast/forecaster.h"
#include "core/analysis/forecast/replay.h"
#include "core/analysis/forecast/script_forecast.h"

#include <fmt/format.h>

namespace layerscope {
namespace {

double waitingShareOf(const TimeEstimate& time) {
    return time.byBound.at(static_cast<std::size_t>(Bound::Launch)) / std::max(time.milliseconds, 1e-9);
}

} // namespace

void Forecaster::addTime(const Recording& recording, Forecast& found) {
    const bool hasSpeed = m_task.card && m_task.card->hasSpeed();
    if (m_workload.empty() && (hasSpeed || !m_task.cards.empty()))
        m_workload = workloadOf(*recording.operatorLog);
    if (!hasSpeed)
        return;
    if (!m_schedule)
        m_schedule = scheduleOf(m_workload, *m_task.card, m_tf32);
    found.waitingShare = waitingShareOf(m_schedule->whole);
    found.unmeasuredShare = m_schedule->unmeasuredShare;
    addSweep(recording);
}

std::optional<Duration> Forecaster::timeOf(const Simulation& traced) {
    if (!traced.operatorLog)
        return std::nullopt;
    const auto [known, isNew] = m_timed.try_emplace(&traced);
    if (isNew)
        known->second = scheduleOf(workloadOf(*traced.operatorLog), m_task.card.value(), m_tf32).whole.duration();
    return known->second;
}

/// It ends at the first size that does not fit, as a real one would.
void Forecaster::addSweep(const Recording& recording) {
    const Plan& asked = recording.simulations[0]->plan;
    for (; m_swept < m_task.sweep.size(); ++m_swept) {
        const int batch = m_task.sweep[m_swept];
        Plan plan = asked.atBatch(batch);
        plan.traced = true;
        const Simulation* simulation =
            simulationOf(recording, plan,
                         {"Forecasting size", static_cast<int>(m_swept) + 1, static_cast<int>(m_task.sweep.size())});
        if (!simulation)
            return;
        if (simulation->operatorLog && peaksOf(*simulation).fits) {
            m_sweep.push_back({batch, timeOf(*simulation).value_or(Duration()), peaksOf(*simulation).allocatedBytes});
            continue;
        }
        if (m_sweepFailure.empty())
            m_sweepFailure =
                fmt::format("The sweep lacks batch {}. {}", batch,
                            simulation->operatorLog ? "It does not fit in this card." : simulation->failure);
        if (simulation->operatorLog)
            m_swept = m_task.sweep.size();
    }
}

bool Forecaster::outlasts(const ScriptLoop& loop, std::int64_t marginBytes) const {
    const auto full = runsOutAt(loop, marginBytes);
    const auto steps = stepsOfJob(loop, m_task.training);
    return !full || (steps && full > steps);
}

void Forecaster::addScript(const ScriptSteps& steps, Forecast& found) const {
    ScriptForecast& script = found.script.emplace(ScriptForecast{steps.loop});
    if (m_margin) {
        script.runsOutAtStep = runsOutAt(steps.loop, *m_margin);
        script.lasts = outlasts(steps.loop, *m_margin);
    }
    if (!m_schedule || !m_task.card)
        return;
    double milliseconds = m_schedule->whole.milliseconds;
    if (steps.laterPass) {
        script.laterPass = scheduleOf(workloadOf(*steps.laterPass), *m_task.card, m_tf32).whole.duration();
        milliseconds += script.laterPass->milliseconds * (steps.loop.passes - 1);
    }
    script.stepMilliseconds = withLoader(steps.loop, m_workload, milliseconds);
}

void Forecaster::addCards(const Recording& recording, Forecast& found) {
    const Conditions& conditions = recording.operatorLog->conditions;
    const bool usesBFloat16 = m_autocastsToBFloat16 || conditions.precision == DType::BFloat16;
    while (m_rows.size() < m_task.cards.size()) {
        const Card& card = m_task.cards[m_rows.size()];
        CardForecast& row = m_rows.emplace_back(CardForecast{card.name, card.bytes, card.isCalibrated()});
        Forecaster& searcher = m_searchers.emplace_back(
            RunSettings{ForecastTask{m_task.training, card, m_task.contextBytes, {}, {}, true}});
        if (usesBFloat16 && card.lacksBFloat16())
            continue;
        row.fits = searcher.peaksOf(*recording.simulations[0]).fits;
        if (row.fits == true && recording.script && recording.script->loop.leakBytesPerStep() > 0)
            row.fits =
                outlasts(recording.script->loop, marginOf(*recording.simulations[0], searcher.m_task).value_or(0));
        if (!card.hasSpeed())
            continue;
        const TimeEstimate whole = scheduleOf(m_workload, card, m_tf32).whole;
        row.time = whole.duration();
        row.waitingShare = waitingShareOf(whole);
        if (recording.script) {
            const ScriptSteps& steps = *recording.script;
            const double later =
                steps.laterPass ? scheduleOf(workloadOf(*steps.laterPass), card, m_tf32).whole.milliseconds : 0;
            row.withLoaderMilliseconds =
                withLoader(steps.loop, m_workload, whole.milliseconds + later * (steps.loop.passes - 1));
        }
    }
    for (std::size_t place = 0; place < m_rows.size() && conditions.device.kind == DeviceKind::Meta; ++place) {
        CardForecast& row = m_rows[place];
        if (!row.fits || row.largestBatch)
            continue;
        Forecaster& searcher = m_searchers[place];
        Forecast searched{.peaks = searcher.peaksOf(*recording.simulations[0])};
        searcher.m_wanted.reset();
        searcher.searchBatches(recording, budgetOf(searcher.m_task).value_or(0), searched);
        row.largestBatch = searched.largestBatch;
        if (!m_task.card)
            found.batchNote = searched.batchNote;
        if (!m_wanted && searcher.m_wanted)
            m_wanted = {
                searcher.m_wanted->plan,
                {"Finding the largest batch of card", static_cast<int>(place) + 1, static_cast<int>(m_rows.size())}};
    }
    found.cards = m_rows;
}

} // namespace layerscope
