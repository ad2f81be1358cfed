// Lays pickled values out as the tree of a file's contents.
#pragma once

#include "core/formats/pickle/pickle.h"
#include "core/model/layers/file_contents.h"

namespace layerscope {

struct PickledRoot {
    std::string name;
    const PickleValue* value;
    /// Put before the keys of its storages.
    std::string folder;
};

/// Fills the values and tensors. One root becomes the top of the tree, and several its children. An object is opened
/// only where it is first met, so cycles and sharing add one node each. Throws Error past limits::nesting.
void addValueTree(FileContents& contents, const std::vector<PickledRoot>& roots);

/// Adds a node and returns its index. Siblings must be contiguous, so `parent` must not be earlier than the parent of
/// the last node added.
int addValue(FileContents& contents, int parent, FileValue value);
int addTensorValue(FileContents& contents, int parent, std::string name, StoredTensor tensor,
                   FileValue::Role role = FileValue::Role::Tensor);

} // namespace layerscope
