// Opens what was recorded on a GPU: a trace of torch.profiler, a folder with one for each rank, or a memory snapshot.
#pragma once

#include "core/base/progress.h"
#include "core/model/run.h"

namespace layerscope {

bool holdsModel(const std::string& folder);
/// A folder that also has a model is that model. It never throws.
bool isTraceOrFolderOfThem(const std::string& path);

/// `rank` is a rank's number, or the name of a file in the folder; unset for the first. Throws Error, naming the file,
/// or Cancelled.
Run openTrace(const std::string& path, const std::optional<std::string>& rank, const ReportProgress& report);

/// `gpu` is its number; unset for the one with the highest peak. Throws Error, naming the file.
Run openSnapshot(const std::string& path, const std::optional<std::string>& gpu);

} // namespace layerscope
