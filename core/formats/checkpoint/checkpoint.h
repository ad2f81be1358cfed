// Makes a Model of the contents of a checkpoint, whichever container they came in.
#pragma once

#include "core/model/layers/file_contents.h"
#include "core/model/layers/model.h"

namespace layerscope {

/// Returns the main model, or the one under the key `part`. Throws Error if there is no such part.
Model checkpointModel(FileContents contents, const std::optional<std::string>& part);

/// For a file whose tensors all belong to its one model.
std::shared_ptr<const FileContents> withWeightsOnly(FileContents contents);

} // namespace layerscope
