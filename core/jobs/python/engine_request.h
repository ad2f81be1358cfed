// What the Python engine is asked: the first line of each conversation, and the files that go with it.
#pragma once

#include "core/jobs/python/python_engine.h"
#include "core/model/layers/model.h"
#include "core/model/settings/run_settings.h"

namespace layerscope {

/// To list its devices.
PythonEngine::Spec devicesSpec(const std::string& host, const JobOptions& options);

/// To run one of Layerscope's own TorchScript samples in a plain loop. Its one input must be a shape.
PythonEngine::Spec plainLoopSpec(const std::string& file, const RunSettings& settings, const JobOptions& options);

// These read files, and throw Error. The engine then says Ready, and takes enginePlan().

/// To run a model that has a graph.
PythonEngine::Spec graphSpec(const Model& model, const RunSettings& settings, const JobOptions& options);

/// To build a checkpoint's model, and run it as it is.
PythonEngine::Spec liveSpec(const Model& checkpoint, const RunSettings& settings, const JobOptions& options);

/// Adds the candidate of a check of values, which is another model.
PythonEngine::Spec withOtherModel(PythonEngine::Spec spec, const Model& other, const RunSettings& settings,
                                  const JobOptions& options);

} // namespace layerscope
