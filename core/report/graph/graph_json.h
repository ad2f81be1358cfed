// A graph for programs.
#pragma once

#include "core/analysis/graph/graph.h"

namespace layerscope {

/// Of an exact graph, with an edge for each tensor.
std::string nodesAndEdgesJson(const ModelGraph& model, const Opening& opening);

} // namespace layerscope
