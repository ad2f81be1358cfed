// How much of a model has been pruned.
#pragma once

#include "core/model/layers/model.h"

namespace layerscope {

/// Sets Weight::pruned for sparse parameters, and for those with a mask, and adds a note. It reads the masks' values,
/// which nothing else in opening a file does; of large ones only a sample, so that opening stays quick.
void findSparsity(Model& model);

/// Gives the weights of `built` what was found for those with the same names in `checkpoint`.
void copySparsity(const Model& checkpoint, Model& built);

} // namespace layerscope
