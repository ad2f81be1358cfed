// Finds the model in a folder, and the shards that an index file names.
#pragma once

#include "core/model/layers/file_contents.h"

#include <functional>

namespace layerscope {

struct FolderChoice {
    /// A model file, or an index of shards.
    std::string path;
    /// The other model files, relative to the folder.
    std::vector<std::string> others;
};

/// Throws Error if it holds no model.
FolderChoice chooseInFolder(const std::string& folder);

/// All shards as one state dict; `read` gives the contents of each. Throws Error, naming the shard, for one that is
/// missing or damaged.
FileContents shardedContents(const std::string& indexPath, const std::function<FileContents(const std::string&)>& read);

/// The config.json in the folder of a model file, whether or not there is one.
std::string configBeside(const std::string& path);

/// Whether it is named like "model-00001-of-00003.safetensors", with more than one in all.
bool isNamedAsShard(const std::string& path);

/// Whether chooseInFolder() has anything to choose from.
bool holdsModelFile(const std::string& folder);

} // namespace layerscope
