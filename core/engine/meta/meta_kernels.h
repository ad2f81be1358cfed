// The three sets of kernels that prepareMetaDevice() registers.

#pragma once

namespace torch {
class Library;
}

namespace layerscope {

/// For common operators, whose outputs and temporaries are written out as a GPU has them.
void addShapeRules(torch::Library& kernels);

/// For every other operator that has a CPU kernel and none for meta. An operator whose result depends on values throws.
void addMissingKernels(torch::Library& kernels, const std::string& space);

void addAutocastKernels();

} // namespace layerscope
