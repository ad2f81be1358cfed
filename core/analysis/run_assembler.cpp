#include "core/analysis/run_assembler.h"

#include "core/analysis/costs/packed_operands.h"
#include "core/analysis/costs/statistics.h"
#include "core/analysis/forecast/replay.h"
#include "core/analysis/memory/growth.h"
#include "core/analysis/model_run.h"
#include "core/analysis/notices.h"
#include "core/analysis/serving/serving.h"
#include "core/analysis/timing/roofline.h"
#include "core/base/error.h"
#include "core/model/layers/weight_storage.h"

#include <fmt/format.h>

#include <algorithm>

namespace layerscope {
namespace {

void addSweep(Run& run, const std::vector<BatchTimings>& sweep) {
    bool explained = false;
    for (const BatchTimings& timings : sweep) {
        if (const auto latency = summarise(timings.latencyMilliseconds))
            run.sweep.push_back({timings.batch, *latency, timings.peakBytes});
        else if (!std::exchange(explained, true)) // the first reason stands for all
            run.notices.push_back({NoticeCode::SweepIncomplete,
                                   fmt::format("The sweep lacks batch {}. {}", timings.batch, timings.failure)});
    }
}

/// The number of events and the bytes that they allocate.
std::pair<std::size_t, std::uint64_t> totalOf(const Simulation& simulation) {
    std::uint64_t bytes = 0;
    for (const AllocationEvent& event : simulation.events)
        bytes += event.bytes;
    return {simulation.events.size(), bytes};
}

std::vector<std::optional<std::int64_t>> largestBatchesOf(const Forecast& forecast) {
    std::vector batches{forecast.largestBatch, forecast.largestTokens,
                        std::optional<std::int64_t>(forecast.combinations.size())};
    for (const CardForecast& card : forecast.cards)
        batches.push_back(card.largestBatch);
    return batches;
}

/// Serving needs only one pass, for the times of its layers.
RunSettings forOnePass(RunSettings settings) {
    settings.task = ForecastTask{.card = std::get<ForecastTask>(settings.task).card, .standsForRun = true};
    return settings;
}

Run forecastRun(std::shared_ptr<const Model> model, const Recording& recording, const RunSettings& settings,
                const Forecaster& forecaster, const Forecast& forecast) {
    const auto& task = std::get<ForecastTask>(settings.task);
    // The step was recorded without cuBLAS's workspaces, whose size depends on the card.
    const Allocations& events = recording.simulations.at(0)->events;
    const auto isWorkspace = [](const AllocationEvent& event) { return event.bytes == AllocationEvent::workspace; };
    const std::int64_t workspaces =
        std::count_if(events.begin(), events.end(), isWorkspace) * cublasWorkspaceBytes(task.card);
    OperatorLog operatorLog = *recording.operatorLog;
    operatorLog.conditions.quantization = settings.quantization;
    for (Operation& operation : operatorLog.operations)
        operation.peakBytes += operation.depth == 0 ? workspaces : 0;

    const auto held = settings.quantization == Quantization::None
                          ? model
                          : std::make_shared<const Model>(withStoredWeights(*model, settings));
    Run run = forecaster.schedule() ? scheduledRun(held, operatorLog, forecaster.workload(), *forecaster.schedule())
                                    : profileRun(held, operatorLog, nullptr);
    run.model = std::move(model); // a replay may hold its weights otherwise
    run.sweep = forecaster.sweep();
    run.origin = Origin::Forecast;
    run.forecast = forecast;
    // The step counts the bytes that were asked for. What the allocator rounds them up by goes with the temporaries.
    if (const StepMoment* peak = forecast.serving ? nullptr : peakOf(run.step)) {
        StepMoment& moment = run.step[peak - run.step.data()];
        moment.temporaries =
            std::max<std::int64_t>(0, moment.temporaries + forecast.peaks.allocatedBytes - moment.total());
    }
    return run;
}

} // namespace

RunAssembler::RunAssembler(std::shared_ptr<const Model> model, RunSettings settings, Recording recording)
    : m_model(std::move(model)), m_settings(std::move(settings)), m_recording(std::move(recording)) {
    if (m_settings.as<ForecastTask>())
        m_forecaster.emplace(m_settings.serving() ? forOnePass(m_settings) : m_settings);
    m_checkedModel = m_recording.simulations.empty();
    updateForecast();
}

bool RunAssembler::has(const Message& message) {
    if (const auto* simulation = std::get_if<Simulation>(&message)) {
        const auto& all = m_recording.simulations;
        const auto known =
            std::find_if(all.begin(), all.end(), [&](const auto& it) { return it->plan == simulation->plan; });
        // A worker that adds to a recording starts with its first plan again, which shows whether it has the same
        // model.
        if (!all.empty() && !std::exchange(m_checkedModel, true) &&
            (known == all.end() || totalOf(**known) != totalOf(*simulation)))
            throw Error({NoticeCode::SourceChanged,
                         fileName(m_model->file) + " no longer allocates as it did in this forecast, so no other batch "
                                                   "size is added to it. Forecast it afresh."});
        return known != all.end();
    }
    return (std::holds_alternative<OperatorLog>(message) && m_recording.operatorLog) ||
           (std::holds_alternative<PlanLimits>(message) && m_recording.limits);
}

bool RunAssembler::accept(Message message) {
    if (const auto* conditions = std::get_if<Conditions>(&message)) {
        m_conditions = *conditions;
        m_hasNews = true;
        if (m_settings.as<VerifyTask>())
            m_verifier.emplace(m_model, m_settings, *conditions);
        if (m_settings.as<TuneTask>())
            m_tuner = std::make_unique<Tuner>(m_model, m_settings, *conditions);
    }
    if (const auto* answer = std::get_if<TuneAnswer>(&message); answer && m_tuner) {
        m_hasNews |= m_tuner->accept(*answer);
        return false;
    }
    if (auto* answer = std::get_if<ValueAnswer>(&message); answer && m_verifier) {
        m_hasNews |= m_verifier->accept(std::move(*answer));
        return false;
    }
    if (!isRecorded(message) || has(message))
        return false;
    if (auto* operatorLog = std::get_if<OperatorLog>(&message))
        addPackedWeights(*operatorLog, *m_model);
    addTo(m_recording, std::move(message));
    m_hasNews |= !m_forecaster;
    updateForecast();
    return true;
}

/// Its news are the first peaks, each largest batch, and the end, rather than each of some twenty simulations.
void RunAssembler::updateForecast() {
    if (!m_forecaster || !m_recording.operatorLog || m_recording.simulations.empty())
        return;
    Forecast forecast = m_forecaster->forecast(m_recording);
    if (m_settings.serving())
        forecast = servingForecast(*m_model, *m_recording.operatorLog, m_settings);
    m_hasNews |= !m_forecast || largestBatchesOf(*m_forecast) != largestBatchesOf(forecast) || !m_forecaster->wanted();
    m_forecast = std::move(forecast);
}

std::optional<Run> RunAssembler::run() {
    m_hasNews = false;
    if (m_forecaster ? !m_forecast : !m_recording.operatorLog && !m_conditions)
        return std::nullopt;
    if ((m_verifier && !m_verifier->check()) || (m_tuner && !m_tuner->tuning()))
        return std::nullopt;
    Run run = m_forecast ? forecastRun(m_model, m_recording, m_settings, m_forecaster.value(), *m_forecast)
              : m_recording.operatorLog ? profileRun(m_model, *m_recording.operatorLog, m_recording.timings.get())
                                        : startedRun(m_model, *m_conditions);
    run.settings = m_settings;
    if (m_verifier && m_conditions) { // the operators are the reference's
        run.execution = Execution{.conditions = *m_conditions};
        m_verifier->addTo(run);
    }
    run.tuning = m_tuner ? m_tuner->tuning() : std::nullopt;
    run.notices = noticesFor(run);
    addSweep(run, m_recording.sweep);
    if (const auto card = run.card(); card && card->hasSpeed())
        addRoof(run, *card);
    if (m_forecaster && !m_forecaster->sweepFailure().empty())
        run.notices.push_back({NoticeCode::SweepIncomplete, m_forecaster->sweepFailure()});
    return run;
}

Run withEpochs(Run run, const std::vector<Epoch>& epochs) {
    run.history = trainingHistory(run.execution.value_or(Execution()).conditions, epochs);
    run.notices = noticesFor(run);
    return run;
}

Run endedEarly(Run run, Ending ending) {
    if (!run.history || !run.training())
        return run;
    run.history->ending = endingText(ending, std::ssize(run.history->epochs), run.training()->settings.epochs);
    run.notices = noticesFor(run);
    return run;
}

Run logRun(const std::string& file, MemoryHistory history, Notices notices) {
    assessGrowth(history);
    Run run{.file = file, .origin = Origin::Log, .history = std::move(history)};
    run.notices = std::move(notices);
    for (Notice& notice : noticesFor(run))
        run.notices.push_back(std::move(notice));
    return run;
}

} // namespace layerscope
