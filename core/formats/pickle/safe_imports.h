// Which Python names PyTorch itself trusts in a file.
#pragma once

#include "core/model/layers/file_contents.h"

#include <set>

namespace layerscope {

/// Whether torch.load(weights_only=True) allows it, as of PyTorch 2.13.
bool isSafeImport(std::string_view name);

/// Imports that are not on the safe list come first.
void addImports(FileContents& contents, const std::set<std::string>& names);

} // namespace layerscope
