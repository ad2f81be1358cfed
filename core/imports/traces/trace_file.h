// Tells a profiler's trace from other files, and finds those in a folder.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace layerscope {

/// By its first bytes, plain or compressed with gzip. It never throws.
bool isTraceFile(const std::string& path);

/// Directly in the folder, in natural order.
std::vector<std::string> tracesIn(const std::string& folder);

/// For JSON that is no trace: a sentence on what it is. Unset for anything else, and for JSON Lines.
std::optional<std::string> describeOtherJson(const std::string& path);

} // namespace layerscope
