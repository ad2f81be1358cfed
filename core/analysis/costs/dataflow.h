// Follows values through an operator log: which are data, and which cross the boundary of a layer.
#pragma once

#include "core/model/recording/operator_log.h"

#include <unordered_set>

namespace layerscope {

/// Tells the model's data apart from the scalars with which a traced graph computes sizes.
class Dataflow {
public:
    explicit Dataflow(const OperatorLog& operatorLog);

    bool isData(const TensorUse& use) const { return !use.spec.shape.empty() || m_dataScalars.contains(use.id); }
    /// Whether this outermost operation reads and writes only sizes, and no data.
    bool computesSizes(const Operation& operation) const;
    /// Whether the tensor is on the device. For a CPU run, whether it would be if the model ran on a device.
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

/// For each layer call: the values that it reads from outside, except weights, and the values that it produces and that
/// are used outside. Neither TorchScript nor an export keeps a layer's true arguments: a traced file passes weights
/// and sizes among them.
std::vector<CallShapes> callShapes(const OperatorLog& operatorLog, const Dataflow& dataflow);

} // namespace layerscope
