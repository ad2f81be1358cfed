#include "core/formats/io/growing_file.h"

#include "core/base/error.h"
#include "core/platform/file_access.h"

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace layerscope {
namespace {

std::string nextBytes(std::istream& file, std::size_t count) {
    std::string bytes(count, '\0');
    bytes.resize(file.read(bytes.data(), std::ssize(bytes)).gcount());
    return bytes;
}

} // namespace

std::string firstBytesOf(const std::string& path, std::size_t count) {
    if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored))
        return {};
    std::ifstream file(path, std::ios::binary);
    return nextBytes(file, count);
}

bool GrowingFile::wasReplaced() const {
    if (m_bytesRead == 0)
        return false;
    std::ifstream file(m_path, std::ios::binary);
    return file && (nextBytes(file, m_head.size()) != m_head ||
                    nextBytes(file.seekg(m_bytesRead - std::ssize(m_tail)), m_tail.size()) != m_tail);
}

bool GrowingFile::readOn(const std::function<void(std::string_view)>& receive) {
    constexpr std::size_t pieceBytes = 1 << 16;
    constexpr std::size_t comparedBytes = 512;
    std::ifstream file(m_path, std::ios::binary);
    if (!file)
        throw Error(lastFileError().message() + ".");
    const std::int64_t before = m_bytesRead;
    if (before > 0) // a pipe can be read, but has no places
        file.seekg(before);
    for (std::string bytes; !(bytes = nextBytes(file, pieceBytes)).empty(); m_bytesRead += std::ssize(bytes)) {
        receive(bytes);
        m_head.append(bytes, 0, comparedBytes - m_head.size());
        m_tail.append(bytes, bytes.size() - std::min(bytes.size(), comparedBytes));
        m_tail.erase(0, m_tail.size() - std::min(m_tail.size(), comparedBytes));
    }
    return m_bytesRead > before;
}

} // namespace layerscope
