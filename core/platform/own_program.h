// Where this program's file is.
#pragma once

#include <filesystem>

namespace layerscope {

/// Qt knows it only once the application exists. It is empty if the system does not tell.
std::filesystem::path ownProgramFolder();

} // namespace layerscope
