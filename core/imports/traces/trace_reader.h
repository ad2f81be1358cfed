// Reads a trace of torch.profiler as a stream, so that its size is no obstacle.
#pragma once

#include "core/base/progress.h"
#include "core/model/recording/profiler_trace.h"

namespace layerscope {

/// A file that is cut off or damaged is read up to there, with a note. Throws Error without the file's name, or
/// Cancelled.
ProfilerTrace readTrace(const std::string& path, const ReportProgress& report = {});

} // namespace layerscope
