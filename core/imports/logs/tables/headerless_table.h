// Names the columns of a table that starts with its values, as `nvidia-smi --format=csv,noheader` writes it.
#pragma once

#include <string>
#include <vector>

namespace layerscope {

/// From the cells of its first row. Empty if they do not look like a row of values. A time is "timestamp", a GPU's
/// number "index", and any other "column N", with " [MiB]" after it if its value says so.
std::vector<std::string> namesForRow(const std::vector<std::string_view>& cells);

} // namespace layerscope
