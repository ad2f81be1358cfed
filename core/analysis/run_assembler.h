// Makes a Run from a Recording: all at once, or stage by stage as an engine's messages arrive.
#pragma once

#include "core/analysis/forecast/forecaster.h"
#include "core/analysis/memory/history.h"
#include "core/analysis/tuning/tuner.h"
#include "core/model/run.h"

namespace layerscope {

class RunAssembler {
public:
    /// A forecast may start from the recording of an earlier one, for another card.
    RunAssembler(std::shared_ptr<const Model> model, RunSettings settings, Recording recording = {});

    /// Returns whether the recording has taken it. It passes over a part that the recording has already, and throws
    /// Error if that shows the engine to be running another model.
    bool accept(Message message);
    /// Whether run() has news worth showing since it was last called.
    bool hasNews() const { return m_hasNews; }
    /// The run as it now stands, without its label, its epochs or its packed recording; unset if nothing has come yet.
    std::optional<Run> run();
    /// The simulation that a forecast needs next; unset if it has all.
    std::optional<WantedPlan> wanted() const { return m_forecaster ? m_forecaster->wanted() : std::nullopt; }
    /// Null unless it is a check of values whose engine has loaded both sides.
    const Verifier* verifier() const { return m_verifier ? &*m_verifier : nullptr; }
    /// Null unless it is a tuning whose engine has started.
    const Tuner* tuner() const { return m_tuner.get(); }

private:
    bool has(const Message& message);
    void updateForecast();

    std::shared_ptr<const Model> m_model;
    RunSettings m_settings;
    Recording m_recording;
    /// Training sends them before it has recorded anything.
    std::optional<Conditions> m_conditions;
    std::optional<Forecaster> m_forecaster;
    std::optional<Forecast> m_forecast;
    std::optional<Verifier> m_verifier;
    std::unique_ptr<Tuner> m_tuner;
    bool m_hasNews = false;
    /// Whether the engine is known to run the model that the recording is of.
    bool m_checkedModel = true;
};

/// A training run with its history so far.
Run withEpochs(Run run, const std::vector<Epoch>& epochs);

/// A training run with a notice of where it ended. Any other run, and one with all its epochs, stays as it is.
Run endedEarly(Run run, Ending ending);

Run logRun(const std::string& file, MemoryHistory history, Notices notices);

} // namespace layerscope
