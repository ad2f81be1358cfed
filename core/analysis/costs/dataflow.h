// Follows values through a trace: which are data, and which cross the boundary of a layer.
#pragma once

#include "core/model/trace.h"

#include <unordered_set>

namespace layerscope {

/// Tells the model's data apart from the scalars with which a traced graph computes sizes.
class Dataflow {
public:
    explicit Dataflow(const Trace& trace);

    bool isData(const TensorUse& use) const { return !use.spec.shape.empty() || m_dataScalars.contains(use.id); }
    /// Whether all that an outermost operation touches is sizes.
    bool computesSizes(const Operation& operation) const;
    /// On the CPU: whether it would be on the device if the model ran on one.
    bool isOnDevice(const TensorUse& use) const;

private:
    bool m_ranOnHost;
    std::unordered_set<std::int64_t> m_dataScalars;
    std::unordered_set<std::int64_t> m_movedToHost;
};

struct CallShapes {
    std::vector<TensorSpec> inputs;
    std::vector<TensorSpec> outputs;
};

/// For each of the trace's calls: the values that it reads from outside, weights aside, and those of its own that are
/// used outside. Neither file kind keeps a layer's true arguments: a trace passes weights and sizes among them.
std::vector<CallShapes> callShapes(const Trace& trace, const Dataflow& dataflow);

} // namespace layerscope
