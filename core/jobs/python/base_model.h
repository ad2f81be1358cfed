// Builds a quantized folder or an adapter from a config.json, and puts their own weights into the tree.
#pragma once

#include "core/jobs/launch/job_options.h"
#include "core/model/layers/model.h"

namespace layerscope {

/// Whether Python builds it from a config.json, rather than by its weights.
bool isBuiltFromConfig(const Model& model, const BuildOptions& options);

/// Its weights need the kernels of a quantizing library.
bool hasOnlyDryRuns(const Model& model, const BuildOptions& options);

/// The config.json of an adapter's base model: the user's, or one in the folder that the adapter names, or in Hugging
/// Face's cache. Throws Error if there is none.
std::string baseConfigOf(const Model& adapter, const BuildOptions& options);

/// `built` has the tree of the plain model.
void addOwnWeights(Model& built, const Model& file);

} // namespace layerscope
