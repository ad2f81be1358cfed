// Puts the nodes of an export from an older PyTorch on their real layers.
#pragma once

#include "core/formats/pt2/exported_program.h"

namespace layerscope {

/// Strict export up to PyTorch 2.7 names layers by the Python that reached them, such as getattr(L['fn'], '0'), and
/// does not look inside PyTorch's own transformer modules. This turns the former into paths, places the nodes of the
/// latter by the weights that they read, and fills `untraced`. Any other export is left as it is.
void repairScopes(ExportedProgram& program);

} // namespace layerscope
