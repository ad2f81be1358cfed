// A graph for programs.
#pragma once

#include "core/analysis/graph/graph.h"
#include "core/report/formats/report.h"

namespace layerscope {

/// Of an exact graph, with an edge for each tensor.
Json nodesAndEdgesJson(const ModelGraph& model, const Opening& opening);

} // namespace layerscope
