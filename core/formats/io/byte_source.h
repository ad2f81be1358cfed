// Reads any range of a file, or of an entry in an archive.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace layerscope {

class ByteSource {
public:
    virtual ~ByteSource() = default;

    virtual std::int64_t size() const = 0;
    /// Throws Error unless all `count` bytes are there.
    virtual void read(std::int64_t start, std::int64_t count, char* destination) = 0;

    /// Up to `count` bytes: fewer at the end.
    std::string readUpTo(std::int64_t start, std::int64_t count);
};

/// Throws Error, with the cause but not the name, for what is not a readable, regular file.
std::unique_ptr<ByteSource> openFile(const std::string& path);

/// From the first `count` bytes, which must be there.
std::uint64_t littleEndian(std::string_view bytes, std::size_t count);

} // namespace layerscope
