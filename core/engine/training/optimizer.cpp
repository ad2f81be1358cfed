#include "core/engine/training/optimizer.h"

#include <ATen/ops/_foreach_add.h>
#include <ATen/ops/_foreach_addcdiv.h>
#include <ATen/ops/_foreach_addcmul.h>
#include <ATen/ops/_foreach_div.h>
#include <ATen/ops/_foreach_lerp.h>
#include <ATen/ops/_foreach_mul.h>
#include <ATen/ops/_foreach_sqrt.h>
#include <ATen/ops/zeros_like.h>
#include <c10/core/GradMode.h>

namespace layerscope {
namespace {

constexpr double learningRate = 1e-3;
constexpr double momentum = 0.9;
constexpr double beta1 = 0.9;
constexpr double beta2 = 0.999;
constexpr double epsilon = 1e-8;
constexpr double weightDecay = 0.01;

/// The parameters that have a gradient, and what belongs to each.
struct Group {
    std::vector<at::Tensor> parameters;
    std::vector<at::Tensor> gradients;
    std::vector<at::Tensor> means;
    std::vector<at::Tensor> squares;
};

void adam(const Group& group, int steps) {
    at::_foreach_lerp_(group.means, group.gradients, 1 - beta1);
    at::_foreach_mul_(group.squares, beta2);
    at::_foreach_addcmul_(group.squares, group.gradients, group.gradients, 1 - beta2);
    const double stepSize = learningRate / (1 - std::pow(beta1, steps));
    const double correction = std::sqrt(1 - std::pow(beta2, steps));
    // The peak of a step is often here. On the CPU, PyTorch computes the denominator for one parameter at a time, while
    // the previous denominator is still alive. On an accelerator it computes them all at once.
    if (group.parameters[0].is_cpu()) {
        at::Tensor denominator;
        for (std::size_t i = 0; i < group.parameters.size(); ++i) {
            denominator = group.squares[i].sqrt().div(correction).add_(epsilon);
            group.parameters[i].addcdiv_(group.means[i], denominator, -stepSize);
        }
        return;
    }
    const auto denominators = at::_foreach_sqrt(group.squares);
    at::_foreach_div_(denominators, correction);
    at::_foreach_add_(denominators, epsilon);
    at::_foreach_addcdiv_(group.parameters, group.means, denominators, -stepSize);
}

/// A fused kernel has no temporaries. These operators read and write as much as it does, and run only on shapes.
void standInForFusedAdam(const Group& group) {
    at::_foreach_add_(group.parameters, group.gradients);
    at::_foreach_addcmul_(group.means, group.squares, group.squares);
}

} // namespace

ParameterOptimizer::ParameterOptimizer(Optimizer kind, std::vector<at::Tensor> parameters,
                                       std::vector<bool> areEmbeddings)
    : m_kind(kind), m_parameters(std::move(parameters)), m_areEmbeddings(std::move(areEmbeddings)),
      m_means(m_parameters.size()), m_squares(m_parameters.size()) {
    m_areEmbeddings.resize(m_parameters.size());
}

void ParameterOptimizer::dropGradients() {
    for (auto& parameter : m_parameters)
        parameter.mutable_grad().reset();
}

at::Tensor ParameterOptimizer::newState(std::size_t place) {
    const at::Tensor& parameter = m_parameters[place];
    if (m_kind != Optimizer::AdamW8Bit)
        return at::zeros_like(parameter);
    // As in bitsandbytes: a scale for each 256 values, and float32 for a small parameter. transformers' Trainer asks
    // for float32 for embeddings too.
    if (parameter.numel() < 4096 || m_areEmbeddings[place])
        return at::zeros_like(parameter, at::kFloat);
    m_scales.push_back(parameter.new_empty({(parameter.numel() + 255) / 256}, at::kFloat));
    return at::zeros_like(parameter, at::kByte);
}

void ParameterOptimizer::step() {
    const c10::NoGradGuard noGrad;
    const bool isAdam = m_kind >= Optimizer::Adam;
    Group group;
    for (std::size_t i = 0; i < m_parameters.size(); ++i) {
        const at::Tensor& parameter = m_parameters[i];
        if (!parameter.grad().defined())
            continue;
        if (m_kind != Optimizer::Sgd && !m_means[i].defined())
            m_means[i] = newState(i);
        if (isAdam && !m_squares[i].defined())
            m_squares[i] = newState(i);
        group.parameters.push_back(parameter);
        group.gradients.push_back(parameter.grad());
        group.means.push_back(m_means[i]);
        group.squares.push_back(m_squares[i]);
    }
    ++m_steps;
    if (group.parameters.empty())
        return;
    if (m_kind == Optimizer::AdamW)
        at::_foreach_mul_(group.parameters, 1 - learningRate * weightDecay);
    if (m_kind == Optimizer::Momentum) {
        at::_foreach_mul_(group.means, momentum);
        at::_foreach_add_(group.means, group.gradients);
    }
    if (m_kind > Optimizer::AdamW)
        standInForFusedAdam(group);
    else if (isAdam)
        adam(group, m_steps);
    else
        at::_foreach_add_(group.parameters, m_kind == Optimizer::Sgd ? group.gradients : group.means, -learningRate);
}

std::vector<at::Tensor> ParameterOptimizer::state() const {
    std::vector<at::Tensor> all = m_means;
    all.insert(all.end(), m_squares.begin(), m_squares.end());
    all.insert(all.end(), m_scales.begin(), m_scales.end());
    std::erase_if(all, [](const at::Tensor& tensor) { return !tensor.defined(); });
    return all;
}

} // namespace layerscope
