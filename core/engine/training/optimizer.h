// PyTorch's optimizers at their default settings, with the same state and the same temporaries.
#pragma once

#include "core/model/settings/training.h"

#include <ATen/core/Tensor.h>

namespace layerscope {

class ParameterOptimizer {
public:
    /// `areEmbeddings` has an item for each parameter, or none.
    ParameterOptimizer(Optimizer kind, std::vector<at::Tensor> parameters, std::vector<bool> areEmbeddings = {});

    /// Frees the gradients, as zero_grad() does by default.
    void dropGradients();
    /// Passes over parameters that have no gradient.
    void step();

    const std::vector<at::Tensor>& parameters() const { return m_parameters; }
    std::vector<at::Tensor> state() const;

private:
    at::Tensor newState(std::size_t place);
    Optimizer m_kind;
    std::vector<at::Tensor> m_parameters;
    std::vector<bool> m_areEmbeddings;
    /// For each parameter, undefined until its first gradient: the momentum or mean, and Adam's mean square.
    std::vector<at::Tensor> m_means;
    std::vector<at::Tensor> m_squares;
    /// Of the state of 8-bit AdamW.
    std::vector<at::Tensor> m_scales;
    int m_steps = 0;
};

} // namespace layerscope
