// Opens a ByteSource with libzip, and an entry of a zip as a ByteSource, so that archives can nest.
#pragma once

#include "core/formats/io/byte_source.h"

struct zip;

namespace layerscope {

/// Throws Error for what is cut off, damaged, or has more than limits::archiveEntries.
std::shared_ptr<zip> openZip(std::unique_ptr<ByteSource> source);

/// A read of the whole entry checks its checksum.
std::unique_ptr<ByteSource> openZipEntry(std::shared_ptr<zip> archive, std::uint64_t index, std::string name,
                                         std::int64_t size, bool compressed);

} // namespace layerscope
