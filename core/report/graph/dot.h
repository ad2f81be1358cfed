// Graphviz's language, and the places that its program answers with.
#pragma once

#include "core/report/graph/picture.h"

namespace layerscope {

std::string dotText(const Picture& picture);

/// `json` is what `dot -Tjson0` has made of dotText(). Throws Error.
void applyLayout(Picture& picture, std::string_view json);

} // namespace layerscope
