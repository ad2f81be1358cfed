// What the Python helper is told about a checkpoint and a run, and the Model that comes of its answer.
#pragma once

#include "core/jobs/job_options.h"
#include "core/model/run_settings.h"
#include "core/protocol/helper_messages.h"

#include <QStringList>

namespace layerscope {

/// The Python modules beyond torch that would help, in groups of which any one will do.
QList<QStringList> wantedModules(const Model& checkpoint, const BuildOptions& options);

/// With everything that decides what the graph is, but for the Python.
HelperRequest helperRequest(const Model& checkpoint, const RunSettings& settings, const BuildOptions& options);

std::vector<TensorPlace> tensorPlaces(const Model& checkpoint);

/// The graph's layers under the checkpoint's name, with notes on how it was built.
Model builtModel(const std::shared_ptr<const Model>& checkpoint, const std::string& graphFile, const Built& report);

} // namespace layerscope
