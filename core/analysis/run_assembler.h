// Builds each stage of a Run from the worker's messages as they arrive, and the Run of a log.
#pragma once

#include "core/protocol/messages.h"
#include "core/model/run.h"

namespace layerscope {

class RunAssembler {
public:
    RunAssembler(std::shared_ptr<const Model> model, RunSettings settings, RunLabel label)
        : m_model(std::move(model)), m_settings(std::move(settings)), m_label(std::move(label)) {}

    /// The run as it now stands, without its epochs; null if the message adds nothing to that.
    std::shared_ptr<const Run> accept(const Message& message);

private:
    std::optional<Run> nextStage(const Message& message);

    std::shared_ptr<const Model> m_model;
    RunSettings m_settings;
    RunLabel m_label;
    std::shared_ptr<const Run> m_latest;
    Trace m_trace;
};

/// A training run with its history so far.
Run withEpochs(Run run, const std::vector<Epoch>& epochs);

/// A training run with a note of where it ended. `how` is "was stopped", "failed" and so on.
Run endedEarly(Run run, std::string_view how);

Run logRun(const std::string& file, MemoryHistory history, std::vector<std::string> notes);

} // namespace layerscope
