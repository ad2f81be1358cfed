// The few things that are most worth knowing of a run.
#pragma once

#include "core/model/run.h"

namespace layerscope {

struct Finding {
    /// Where to see more.
    enum class Place { Layer, Operators, Memory, Fit, Timeline, Training };

    /// A few words with its figure: "41% of the time".
    std::string title;
    /// One sentence.
    std::string text;
    Place place = Place::Layer;
    /// For a layer, its path.
    std::string layer;
    /// Something is wrong, as opposed to worth knowing.
    bool isProblem = false;
};

using Findings = std::vector<Finding>;

/// At most five, with the problems first.
Findings findingsOf(const Run& run);

} // namespace layerscope
