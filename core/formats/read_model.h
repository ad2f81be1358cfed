// Turns a file or a folder into a Model, by its content and from its index alone. Nothing in it is run.
#pragma once

#include "core/formats/io/archive.h"
#include "core/model/layers/model.h"

namespace layerscope {

/// Reads the file's main model, or the one under the key `part`. Throws Error, naming the file, for anything that
/// cannot be opened.
Model readModel(const std::string& path, const std::optional<std::string>& part = std::nullopt);

/// Opens the zip that torch.save, torch.jit.save or torch.export.save wrote. The Error does not name the file.
Archive openTorchArchive(const std::string& path);

} // namespace layerscope
