// Reads the header of a safetensors file.
#pragma once

#include "core/model/layers/file_contents.h"

namespace layerscope {

/// Throws Error if the header is damaged, or promises more bytes than the file has.
FileContents safetensorsContents(const std::string& path);

} // namespace layerscope
