#include "core/imports/traces/gzip_file.h"

#include "core/base/error.h"
#include "core/platform/file_access.h"
#include "core/platform/file_identity.h"

#include <zlib.h>

#include <algorithm>

namespace layerscope {

GzipFile::GzipFile(const std::string& path) : m_file(gzopen(path.c_str(), "rbe")), m_bytes(identityOf(path).bytes) {
    if (!m_file)
        throw Error(lastFileError().message() + ".");
    gzbuffer(m_file, 1 << 16);
}

GzipFile::~GzipFile() {
    gzclose(m_file);
}

bool GzipFile::appendTo(std::string& buffer, std::size_t count) {
    const std::size_t before = buffer.size();
    buffer.resize(before + count);
    const int read = gzread(m_file, buffer.data() + before, static_cast<unsigned>(count));
    buffer.resize(before + std::max(read, 0));
    return read > 0;
}

double GzipFile::shareRead() const {
    return m_bytes > 0 ? std::min(1.0, static_cast<double>(gzoffset(m_file)) / static_cast<double>(m_bytes)) : 1;
}

} // namespace layerscope
