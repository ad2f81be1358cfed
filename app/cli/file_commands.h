// The forms of `inspect` that are about a file's values rather than its layers.
#pragma once

#include "app/cli/options.h"
#include "core/model/layers/model.h"

namespace layerscope::cli {

/// Whether the options ask for one of them.
bool asksForValues(const Options& options);

std::string valuesReport(const Model& model, const Options& options);

} // namespace layerscope::cli
