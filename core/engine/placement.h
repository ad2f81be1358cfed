// Moves a model to the device and precision that the user chose, along with the constants baked into its graph.
#pragma once

#include "core/model/model.h"

#include <ATen/core/Tensor.h>
#include <ATen/core/function_schema.h>

namespace layerscope {

class Placement {
public:
    Placement(const Model& model, c10::Device device, std::optional<DType> precision);

    c10::Device device() const { return m_device; }
    /// Whether a precision was chosen.
    bool converts() const { return m_precision.has_value(); }

    /// A weight or an input, as Module.to would give it.
    at::Tensor place(const at::Tensor& tensor) const;

    /// What a graph should pass in place of `constant`, as this argument of this operator. A trace or an export names
    /// the device and dtype of its example wherever the Python code said `x.device` or `x.dtype`.
    c10::IValue adapt(const c10::IValue& constant, const c10::FunctionSchema& schema,
                      const c10::Argument& argument) const;

private:
    c10::Device m_device;
    bool m_savedOnHost;
    c10::ScalarType m_savedPrecision;
    std::optional<c10::ScalarType> m_precision;
};

} // namespace layerscope
