// A picture as SVG.
#pragma once

#include "core/report/graph/picture.h"

namespace layerscope {

/// Of a picture that has been laid out. `caption` says where its figures come from, and may be "".
std::string svgText(const Picture& picture, const std::string& caption);

} // namespace layerscope
