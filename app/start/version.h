// The release's version number.
#pragma once

namespace layerscope {

/// It is `__version__` of the Python package. Only version.cpp is compiled anew when that changes.
const char* version();

} // namespace layerscope
