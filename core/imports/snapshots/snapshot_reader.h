// Reads what torch.cuda.memory._dump_snapshot wrote. Nothing in the pickle is run.
#pragma once

#include "core/model/recording/snapshot.h"

namespace layerscope {

/// By its first bytes. It never throws.
bool isSnapshotFile(const std::string& path);

/// With its devices in order of their numbers. Throws Error, without the file's name.
Snapshot readSnapshot(const std::string& path);
Snapshot parseSnapshot(std::string bytes);

} // namespace layerscope
