// Moves a model to the device and precision that the user chose, along with the constants baked into its graph.
#pragma once

#include "core/model/layers/model.h"
#include "core/model/settings/training.h"

#include <ATen/core/Tensor.h>
#include <ATen/core/function_schema.h>

#include <array>
#include <functional>

namespace layerscope {

/// In the order of cuDNN's numbers for them.
constexpr auto recurrentOperators =
    std::to_array<std::string_view>({"aten::rnn_relu", "aten::rnn_tanh", "aten::lstm", "aten::gru"});

bool isRecurrentOperator(std::string_view name);

/// What may change from one step to the next in how a loaded graph runs.
struct Interventions {
    bool recomputesBlocks = false;
    /// Set by the graph, once any part of it has been checkpointed.
    bool recomputed = false;
    /// Takes the place of a linear layer's product, or returns an undefined tensor. An exported program calls it with
    /// the input, the weight and the bias, which may be undefined.
    std::function<at::Tensor(const at::Tensor&, const at::Tensor&, const at::Tensor&)> linear;
};

class Placement {
public:
    Placement(const Model& model, c10::Device device, std::optional<DType> precision, MixedPrecision mixed);

    c10::Device device() const { return m_device; }
    /// Shared with its copies.
    Interventions& interventions() const { return *m_interventions; }
    /// Whether a precision was chosen.
    bool converts() const { return m_precision.has_value(); }

    /// A copy of this placement for training a graph of that mode. Its adapt() switches dropout and batch norm to
    /// training if the mode says so, and recurrent operators always: cuDNN has no backward pass for them otherwise.
    Placement forTraining(TrainingMode mode) const;

    c10::ScalarType placedType(c10::ScalarType type) const;
    /// A weight or an input, as Module.to would give it.
    at::Tensor place(const at::Tensor& tensor) const;

    /// How long all copies to the device have taken so far, without any change of precision.
    double moveMilliseconds() const { return m_moveMilliseconds; }

    /// What a graph should pass in place of `constant`, as this argument of this operator. A trace or an export names
    /// the device and dtype of its example wherever the Python code said `x.device` or `x.dtype`.
    c10::IValue adapt(const c10::IValue& constant, const c10::FunctionSchema& schema,
                      const c10::Argument& argument) const;

private:
    c10::Device m_device;
    bool m_savedOnHost;
    c10::ScalarType m_savedPrecision;
    std::optional<c10::ScalarType> m_precision;
    /// The lowest number that every dtype in use can hold.
    double m_lowest;
    /// Unset for inference.
    std::optional<TrainingMode> m_trainingMode;
    mutable double m_moveMilliseconds = 0;
    std::shared_ptr<Interventions> m_interventions = std::make_shared<Interventions>();
};

/// Whether this argument tells its operator that the model is in training.
bool isTrainingFlag(std::string_view argument);

} // namespace layerscope
