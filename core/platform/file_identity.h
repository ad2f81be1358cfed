// Tells whether a file is still the one that was read.
#pragma once

#include <compare>
#include <cstdint>
#include <string>

namespace layerscope {

/// All 0 for a file that does not exist.
struct FileIdentity {
    std::int64_t bytes = 0;
    /// In nanoseconds since 1970.
    std::int64_t modified = 0;
    /// The system sets this at every write and rename, so it also shows a replacement that kept the size and the time,
    /// as `cp -p` and rsync do.
    std::int64_t changed = 0;

    auto operator<=>(const FileIdentity&) const = default;
};

/// It follows symbolic links.
FileIdentity identityOf(const std::string& path);

/// A file as it was when it was read.
struct Source {
    /// Absolute.
    std::string path;
    FileIdentity identity;

    bool hasChanged() const { return identityOf(path) != identity; }
    auto operator<=>(const Source&) const = default;
};

/// The file as it is now. Call it before reading, so that a write during the reading counts as a change.
Source sourceAt(const std::string& path);

} // namespace layerscope
