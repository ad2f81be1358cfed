// What the Python helper is told about a checkpoint and a run, and the Model that comes of its answer.
#pragma once

#include "core/jobs/launch/job_options.h"
#include "core/model/settings/run_settings.h"
#include "core/protocol/helper_messages.h"

#include <QStringList>

namespace layerscope {

/// The Python modules beyond torch that would help, in groups of which any one will do.
QList<QStringList> wantedModules(const Model& checkpoint, const BuildOptions& options);

/// With everything that decides what the graph is, but for the Python.
/// With `scalesImages`, images among the inputs are left out, to be scaled to the graph later.
HelperRequest helperRequest(const Model& checkpoint, const RunSettings& settings, const JobOptions& job,
                            bool scalesImages);

/// The layers of what Python has built, under the checkpoint's name, with notes on how it was built.
Model builtModel(const std::shared_ptr<const Model>& checkpoint, LayerTree tree, const Built& report);

/// What is left for the engine to do of `settings`, once the model has been built with them.
RunSettings settingsForBuilt(RunSettings settings, const Built& report);

} // namespace layerscope
