// Reads a folder that torch.distributed.checkpoint has written, from its .metadata alone.
#pragma once

#include "core/model/layers/file_contents.h"

namespace layerscope {

/// The .metadata that this file is, or that describes it if it is a .distcp; "" for any other file.
std::string distributedIndexOf(const std::string& path);

/// Each tensor is whole, and made of the chunks that the ranks have written. Throws Error, naming a rank's file that is
/// missing or cut off.
FileContents distributedContents(const std::string& indexPath);

/// A chunk with the strides and the storage that its own small archive gives it. Reads that archive's index.
StoredTensor openChunk(const FileContents& contents, const StoredTensor& chunk);

} // namespace layerscope
