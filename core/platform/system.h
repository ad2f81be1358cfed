// Small services of the operating system: shared libraries, the terminal, and the right to write.
#pragma once

#include <optional>
#include <string>

namespace layerscope {

/// Loads it for good, with its symbols visible to later ones. Returns why it could not.
std::optional<std::string> loadSharedLibrary(const std::string& path);

bool standardErrorIsTerminal();

/// Why this process may not write to a file or in a folder, in the system's words; unset if it may.
std::optional<std::string> whyNotWritable(const std::string& path);

} // namespace layerscope
