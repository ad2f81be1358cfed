#include "core/formats/io/byte_source.h"

#include "core/base/error.h"
#include "core/platform/file_access.h"

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace layerscope {

namespace {

class FileSource : public ByteSource {
public:
    explicit FileSource(const std::string& path) : m_file(path, std::ios::binary | std::ios::ate) {
        if (!m_file && lastFileError() == std::errc::permission_denied)
            throw Error("Permission denied. Ask its owner for the right to read it, or change it with chmod.");
        if (!m_file)
            throw Error(lastFileError().message() + ". Check the path.");
        m_size = std::max<std::int64_t>(0, m_file.tellg());
    }

    std::int64_t size() const override { return m_size; }

    void read(std::int64_t start, std::int64_t count, char* destination) override {
        if (!m_file.seekg(start).read(destination, count)) {
            m_file.clear();
            throw Error("It is cut off, or cannot be read to its end. Download or copy it again.");
        }
    }

private:
    std::ifstream m_file;
    std::int64_t m_size = 0;
};

} // namespace

std::string ByteSource::readUpTo(std::int64_t start, std::int64_t count) {
    std::string bytes(std::clamp<std::int64_t>(size() - start, 0, count), '\0');
    if (!bytes.empty())
        read(start, std::ssize(bytes), bytes.data());
    return bytes;
}

std::unique_ptr<ByteSource> openFile(const std::string& path) {
    std::error_code ignored;
    const auto status = std::filesystem::status(path, ignored);
    if (std::filesystem::is_directory(status))
        throw Error("It is a folder. Choose a file in it.");
    if (std::filesystem::exists(status) && !std::filesystem::is_regular_file(status))
        throw Error("It is not a regular file. Save it to disk first.");
    return std::make_unique<FileSource>(path);
}

std::uint64_t littleEndian(std::string_view bytes, std::size_t count) {
    std::uint64_t value = 0;
    while (count-- > 0)
        value = value << 8 | static_cast<unsigned char>(bytes[count]);
    return value;
}

} // namespace layerscope
