// Decides which operators a model may use: adds the user's own, and takes away those that touch files.
#pragma once

#include "core/base/error.h"

#include <string>
#include <vector>

namespace layerscope {

/// Loads shared libraries of custom operators or devices. Throws Error for one that does not load.
void loadLibraries(const std::vector<std::string>& paths);

/// Replaces every operator that reads or writes files with one that throws. Call it after loadLibraries() and before
/// loading a model, because a TorchScript module's __setstate__ runs as it loads.
void blockFileOperators();

/// The message for a model that needs an operator or class that is not registered.
Error missingOperator(const std::string& file, const std::string& name);

} // namespace layerscope
