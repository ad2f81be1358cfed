// `forecast -- COMMAND`: runs the first steps of the user's script on the simulated GPU.
#pragma once

#include "app/cli/outputs.h"

namespace layerscope::cli {

/// Throws Error if the script reaches no step.
void forecastScript(const Options& options, Outputs& outputs);

} // namespace layerscope::cli
