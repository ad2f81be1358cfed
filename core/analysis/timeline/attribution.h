// Gives every span of a profiler's trace its layer and its phase, and every launch its operator.
#pragma once

#include "core/model/recording/timeline.h"

#include <string_view>

namespace layerscope {

/// The layers for what ran in no module, and for kernels that are in neither a module nor an operator.
constexpr std::string_view outsideModulesPath = "(outside modules)";

/// Whether `inner`, which starts no earlier, starts within `outer`. Times are rounded, so only its start is looked at.
inline bool startsWithin(const Span& inner, const Span& outer) {
    return inner.start < outer.end() || (inner.start == outer.end() && inner.duration == 0);
}

/// Modules become layers as they nest. The backward pass goes to the layers of its forward operators, and a kernel to
/// those of its launch.
void attributeSpans(Timeline& timeline);

} // namespace layerscope
