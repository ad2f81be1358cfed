// Reads the layers and inputs of a TorchScript archive, traced or scripted.
#pragma once

#include "core/formats/io/archive.h"
#include "core/model/layers/model.h"

namespace layerscope {

Model readTorchScript(const std::string& path, const Archive& archive);

} // namespace layerscope
