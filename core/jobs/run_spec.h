// What a run is to be made of.
#pragma once

#include "core/jobs/launch/job_options.h"
#include "core/model/run.h"

namespace layerscope {

/// A fresh id, and the time now.
RunLabel newRunLabel();

struct RunSpec {
    std::shared_ptr<const Model> model;
    RunSettings settings;
    JobOptions options;
    RunLabel label = newRunLabel();
    /// For a forecast: what has been recorded already, for another card.
    PackedRecording recording;
    /// The run pauses between its timed passes.
    bool takesTurns = false;
    /// In a check of values: the model of the candidate, if that is another.
    std::shared_ptr<const Model> other;
    /// Set once its texts have been turned into tokens: the settings with those in their place.
    std::optional<RunSettings> tokenized;

    /// The part of the settings that an engine is given.
    RunSettings engineSettings() const;
    /// Puts "Cannot run FILE: " before its text.
    Notice cannotRun(Notice cause) const;
};

} // namespace layerscope
