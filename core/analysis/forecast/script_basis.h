// Makes what a forecast needs of a script's recording, whether it ran on the simulated GPU or for real.
#pragma once

#include "core/model/run.h"

namespace layerscope {

/// An operator log, one simulation and the script's loop. `sampled` is the run's own recording, unpacked. Throws Error
/// that says how far the script came, if that is not far enough.
Recording scriptBasis(const Run& recorded, const Recording& sampled);

/// The card, the cards and the context of `asked`, and its epochs if it has any. All else is the script's own.
RunSettings scriptForecastSettings(const Recording& basis, const ForecastTask& asked);

/// The same allocations for another batch size.
Simulation scaledToBatch(const Simulation& own, const ScriptSteps& steps, std::int64_t batch);

} // namespace layerscope
