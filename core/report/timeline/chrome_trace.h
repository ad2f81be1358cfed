// A timeline in Chrome's Trace Event Format, which Perfetto opens.
#pragma once

#include "core/model/recording/timeline.h"

namespace layerscope {

/// It has the categories of torch.profiler, so Layerscope opens it again, though without shapes.
std::string chromeTraceOf(const Timeline& timeline);

} // namespace layerscope
