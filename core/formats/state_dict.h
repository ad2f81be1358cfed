// Reads a state dict that torch.save wrote, alone or inside a checkpoint.
#pragma once

#include "core/formats/archive.h"
#include "core/model/model.h"

namespace layerscope {

Model readStateDict(const Archive& archive);

} // namespace layerscope
