// Finds a smallest set of layers to keep in float32, and confirms it by a real run.
#pragma once

#include "core/analysis/values/tolerance.h"
#include "core/analysis/values/trial_log.h"
#include "core/model/values.h"

namespace layerscope {

struct CureSearch {
    const Candidate& candidate;
    /// The paths of all layers that ran.
    std::vector<std::string> layers;
    /// Those that compute, with the most harmful first. The first `blamed` of them may be enough.
    std::vector<std::string> ranked;
    std::size_t blamed = 0;
    /// Those whose results another input could push past the largest value of float16.
    std::vector<std::string> nearLimit;
    /// The others seem to do no harm.
    bool areBlamedAll = false;
    /// A layer that does not help towards this error is not kept, unless the tolerance needs it.
    double goal = 0;
    bool isLive = false;
    bool widened = false;
    /// A real run takes too long.
    bool confirmsWidened = false;
};

/// Unset if no real run bears any cure out.
std::optional<Cure> findCure(const CureSearch& search, TrialLog& log);

} // namespace layerscope
