// The layer tree of an exported program, and whether its input size can change.
#pragma once

#include "core/formats/io/archive.h"
#include "core/model/layers/model.h"

namespace layerscope {

/// If the graph's format is too old to read, the model has only the weights.
Model readExportedModel(const std::string& path, const Archive& archive);

} // namespace layerscope
