// Turns a file into a Model, by its content and from its index alone. Nothing in the file is run.
#pragma once

#include "core/formats/archive.h"
#include "core/model/model.h"

namespace layerscope {

/// Throws Error, naming the file, for anything that cannot be opened.
Model readModel(const std::string& path);

/// Opens what torch.save, torch.jit.save or torch.export.save wrote. The Error does not name the file.
Archive openTorchArchive(const std::string& path);

} // namespace layerscope
