#include "core/analysis/run_assembler.h"

#include "core/analysis/memory/growth.h"
#include "core/analysis/roll_up.h"
#include "core/analysis/costs/statistics.h"
#include "core/analysis/warnings.h"

#include <fmt/format.h>

namespace layerscope {
namespace {

MemoryHistory trainingHistory(const Conditions& conditions, const std::vector<Epoch>& epochs) {
    MemoryHistory history{
        .source = conditions.training.value_or(TrainingSetup()).data, .device = conditions.device.id, .epochs = epochs};
    const auto addSeries = [&](MemorySeries series, std::optional<std::int64_t> Epoch::*figure) {
        for (const auto& epoch : epochs) {
            if (const auto bytes = epoch.*figure)
                series.points.push_back({static_cast<double>(epoch.number), *bytes});
        }
        if (conditions.device.memoryBytes > 0)
            series.capacityBytes = conditions.device.memoryBytes;
        if (!series.points.empty())
            history.series.push_back(std::move(series));
    };
    addSeries({"peak_allocated_bytes", Measures::PeakAllocated, Reset::EachEpoch}, &Epoch::peakAllocatedBytes);
    addSeries({"peak_reserved_bytes", Measures::PeakReserved, Reset::EachEpoch}, &Epoch::peakReservedBytes);
    addSeries({"held_bytes", Measures::CurrentAllocated, Reset::NotAPeak}, &Epoch::heldBytes);
    return history;
}

Run withBatch(Run run, const BatchTimings& timings) {
    constexpr std::string_view lacking = "The sweep lacks batch ";
    if (const auto latency = summarise(timings.latencyMilliseconds))
        run.sweep.push_back({timings.batch, *latency, timings.peakBytes});
    else if (run.warnings.empty() || !run.warnings.back().starts_with(lacking)) // the first reason stands for all
        run.warnings.push_back(fmt::format("{}{}. {}", lacking, timings.batch, timings.failure));
    return run;
}

Run withHistory(Run run, MemoryHistory history) {
    assessGrowth(history);
    run.history = std::move(history);
    run.warnings = warningsFor(run);
    return run;
}

Run withForecast(Run run, const Forecast& forecast, const std::optional<Card>& card) {
    run.origin = Origin::Forecast;
    run.forecast = forecast;
    const auto capacity = card ? std::optional(card->bytes) : std::nullopt;
    run.history = MemoryHistory{.source = "forecast", .device = card ? card->name : ""};
    run.history->series.push_back({"peak_allocated_bytes",
                                   Measures::PeakAllocated,
                                   Reset::EachEpoch,
                                   XUnit::Epoch,
                                   {{1, forecast.peaks.allocatedBytes}},
                                   capacity});
    run.history->series.push_back({"peak_reserved_bytes",
                                   Measures::PeakReserved,
                                   Reset::EachEpoch,
                                   XUnit::Epoch,
                                   {{1, forecast.peaks.reservedBytes}},
                                   capacity});
    // The step counts the bytes that were asked for. What the allocator rounds them up by goes with the temporaries.
    if (const StepMoment* peak = peakOf(run.step)) {
        StepMoment& moment = run.step[peak - run.step.data()];
        moment.temporaries =
            std::max<std::int64_t>(0, moment.temporaries + forecast.peaks.allocatedBytes - moment.total());
    }
    run.warnings = warningsFor(run);
    return run;
}

} // namespace

std::optional<Run> RunAssembler::nextStage(const Message& message) {
    if (const auto* forecast = std::get_if<Forecast>(&message); forecast && m_settings.forecast)
        return withForecast(m_latest ? *m_latest : profileRun(m_model, m_trace, nullptr), *forecast,
                            m_settings.forecast->card);
    if (const auto* trace = std::get_if<Trace>(&message); trace && m_settings.forecast) {
        m_trace = *trace;
        return std::nullopt;
    }
    if (const auto* conditions = std::get_if<Conditions>(&message))
        return startedRun(m_model, *conditions);
    if (const auto* trace = std::get_if<Trace>(&message))
        return profileRun(m_model, m_trace = *trace, nullptr);
    if (const auto* timings = std::get_if<Timings>(&message))
        return profileRun(m_model, m_trace, timings);
    if (const auto* timings = std::get_if<BatchTimings>(&message); timings && m_latest)
        return withBatch(*m_latest, *timings);
    return std::nullopt;
}

std::shared_ptr<const Run> RunAssembler::accept(const Message& message) {
    auto run = nextStage(message);
    if (!run)
        return nullptr;
    run->settings = m_settings;
    run->label = m_label;
    return m_latest = std::make_shared<const Run>(std::move(*run));
}

Run withEpochs(Run run, const std::vector<Epoch>& epochs) {
    MemoryHistory history = trainingHistory(run.execution.value_or(Execution()).conditions, epochs);
    return withHistory(std::move(run), std::move(history));
}

Run endedEarly(Run run, std::string_view how) {
    if (!run.history || !run.training())
        return run;
    const auto finished = std::ssize(run.history->epochs);
    const int planned = run.training()->settings.epochs;
    if (finished < planned) {
        run.history->ending = fmt::format("Training {} in epoch {} of {}. {}", how, finished + 1, planned,
                                          finished == 0   ? "No epoch had finished."
                                          : finished == 1 ? "The finished epoch is kept."
                                                          : fmt::format("The {} finished epochs are kept.", finished));
    }
    run.warnings = warningsFor(run);
    return run;
}

Run logRun(const std::string& file, MemoryHistory history, std::vector<std::string> notes) {
    Run run = inspectionRun(
        std::make_shared<Model>(Model{.file = file, .kind = FileKind::TrainingLog, .notes = std::move(notes)}));
    run.origin = Origin::Log;
    return withHistory(std::move(run), std::move(history));
}

} // namespace layerscope
