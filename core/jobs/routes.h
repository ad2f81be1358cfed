// The ways in which a model can be run, in the order in which they are tried.
#pragma once

#include "core/jobs/run_spec.h"

#include <deque>

namespace layerscope {

struct Route {
    enum class Way {
        Worker,
        /// With the operators of a torchvision that was built for the worker's LibTorch.
        WorkerWithTorchvision,
        PythonOnGraph,
        /// Python builds a checkpoint's model, and runs it without a graph.
        PythonLive,
    };

    Way way = Way::Worker;
    /// The failures of earlier routes that lead to this one.
    std::vector<NoticeCode> after;
};

using Routes = std::deque<Route>;

/// There is at least one.
Routes routesFor(const RunSpec& spec);

/// What is left of `routes` after that failure, from the route that it leads to. Empty if it leads to none.
Routes routesAfter(NoticeCode failure, Routes routes);

/// Whether a route has failed for the same cause as the one before it, or for want of the means to try.
bool gotNoFurther(const Notice& earlier, const Notice& failure);

} // namespace layerscope
