// Gets the graph of any run that has one, and has Graphviz's dot lay it out. Both belong in the background.
#pragma once

#include "core/report/formats/report.h"
#include "core/report/graph/picture.h"

#include <functional>

namespace layerscope {

bool mayHaveGraph(const Run& run);
/// In a sentence.
std::string whyNoGraph(const Run& run);

// These throw Error.

/// What its graph is made from.
std::shared_ptr<const OperatorLog> loadOperatorLog(const Run& run);

/// Once `isCancelled` says so, dot is ended, and the picture has no places.
Picture laidOut(Picture picture, const std::function<bool()>& isCancelled = {});

/// A screenful of its graph, for a report. It is empty for a run that has none, and its title says why if drawing
/// fails.
Drawing graphDrawing(const std::shared_ptr<const Run>& run);

} // namespace layerscope
