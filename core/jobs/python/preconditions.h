// What must hold before a model is built or run. Each check throws an Error that does not name the model.
#pragma once

#include "core/jobs/launch/job_options.h"
#include "core/model/layers/model.h"
#include "core/model/settings/run_settings.h"

namespace layerscope {

/// That every file which the model was read from is still as it was.
void checkUnchanged(const Model& model);

/// Why this machine cannot hold the model with its weights; unset if it can.
std::optional<Notice> memoryShortage(const Model& model);

void checkMemory(const Model& model);

/// Whether the run has its weights in this machine's memory.
bool loadsWeightsHere(const RunSettings& settings);

/// That an engine can run a model with a graph of its own.
void checkRunnable(const Model& model, const RunSettings& settings);

/// That Python can build a checkpoint's model, and may.
void checkBuildable(const Model& checkpoint, const RunSettings& settings, const BuildOptions& options);

/// Whether building it means loading its pickle.
bool needsUnpickling(const Model& checkpoint, const BuildOptions& options);

/// For a check of values. `other` is null if the candidate is the same model.
void checkVerifiable(const Model& model, const Model* other, const RunSettings& settings, const JobOptions& options);

} // namespace layerscope
