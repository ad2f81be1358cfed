// Reads the contents of what torch.save wrote, as a zip or in the legacy format, and of plain pickles.
#pragma once

#include "core/formats/io/archive.h"
#include "core/model/layers/file_contents.h"

namespace layerscope {

/// With `inner`, such as "weights.pt!", reads an archive that is nested in this one.
FileContents zipCheckpointContents(const std::string& path, const Archive& archive, const std::string& inner = "");
FileContents legacyCheckpointContents(const std::string& path);
FileContents plainPickleContents(const std::string& path);

/// Describes the file by its size and modification time, with no storages yet.
SourceFile sourceFile(const std::string& path);

/// Adds the archive as the file that holds the tensors, and its version. Throws Error if a tensor's entry is missing.
void addArchiveFile(FileContents& contents, const std::string& path, const Archive& archive,
                    const std::string& inner = "");

} // namespace layerscope
