// The forms of `inspect` that are about a file's values rather than its layers.
#pragma once

#include "app/cli/options.h"
#include "core/model/layers/model.h"
#include "core/report/formats/report.h"

namespace layerscope::cli {

/// Whether the options ask for one of them.
bool asksForValues(const Options& options);

Report reportOnValues(const Model& model, const Options& options);

} // namespace layerscope::cli
