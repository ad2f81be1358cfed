// Finds processes by a variable that they were started with, wherever they have gone since.
#pragma once

#include <string>

namespace layerscope {

// `variable` is "NAME=VALUE". This process itself never counts.

/// Whether one of them has mapped a file whose path contains `one`, but none whose path contains `other`.
bool anyMapsWithout(const std::string& variable, const std::string& one, const std::string& other);

void killProcessesWith(const std::string& variable);

} // namespace layerscope
