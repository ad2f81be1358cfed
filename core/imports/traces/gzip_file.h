// Reads a file from start to end, unpacking it if it is compressed with gzip.
#pragma once

#include <cstdint>
#include <string>

struct gzFile_s;

namespace layerscope {

class GzipFile {
public:
    /// Throws Error, without the file's name.
    explicit GzipFile(const std::string& path);
    ~GzipFile();
    GzipFile(const GzipFile&) = delete;
    GzipFile& operator=(const GzipFile&) = delete;

    /// Appends up to `count` bytes. Returns false at the end, or where the compressed data is damaged.
    bool appendTo(std::string& buffer, std::size_t count);
    /// From 0 to 1.
    double shareRead() const;

private:
    gzFile_s* m_file;
    std::int64_t m_bytes;
};

} // namespace layerscope
