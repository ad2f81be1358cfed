// The layer tree of an exported program, and whether its input size can change.
#pragma once

#include "core/formats/exported_program.h"

namespace layerscope {

Model exportedModel(const ExportedProgram& program);

} // namespace layerscope
