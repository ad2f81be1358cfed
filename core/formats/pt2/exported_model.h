// The layer tree of an exported program, and whether its input size can change.
#pragma once

#include "core/formats/io/archive.h"
#include "core/model/model.h"

namespace layerscope {

/// Of a graph too old to read, it gives the weights alone.
Model readExportedModel(const std::string& path, const Archive& archive);

} // namespace layerscope
