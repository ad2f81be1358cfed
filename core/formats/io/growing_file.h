// Reads a file, and then whatever is added to it.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace layerscope {

/// Fewer if the file is shorter, and none unless it is a regular file that can be read.
std::string firstBytesOf(const std::string& path, std::size_t count);

class GrowingFile {
public:
    explicit GrowingFile(std::string path) : m_path(std::move(path)) {}

    const std::string& path() const { return m_path; }
    std::int64_t bytesRead() const { return m_bytesRead; }

    /// Whether the file no longer has the first and the last bytes that were read, in their places.
    bool wasReplaced() const;
    /// Hands over what is new, in pieces, and returns whether there was any. A piece counts as read once `receive` has
    /// returned. Throws Error, with the cause but not the name.
    bool readOn(const std::function<void(std::string_view bytes)>& receive);

private:
    std::string m_path;
    std::int64_t m_bytesRead = 0;
    std::string m_head;
    std::string m_tail;
};

} // namespace layerscope
