// Picks a loss that suits whatever a model puts out.
#pragma once

#include "core/engine/program/microbatches.h"

#include <set>

namespace layerscope {

/// If the output starts with a scalar, or the model calls a loss function, the output's scalars are the loss. Otherwise
/// every floating output adds a term: cross-entropy for class scores and for scores over a vocabulary, and mean squared
/// error for the rest.
class Loss {
public:
    /// `forward` is a recorded pass of the model.
    Loss(const Model& model, const OperatorLog& forward);

    /// The mean over the chunk. `target` is for the whole batch and the first output, or undefined; without it the
    /// labels depend only on a sample's place in the batch. Throws Error if no output has a gradient.
    at::Tensor compute(const c10::IValue& output, const Chunk& chunk, const at::Tensor& target,
                       bool underAutocast = false) const;

    /// In words, from the outputs of a recorded pass.
    std::string description(const std::vector<TensorUse>& outputs, const at::Tensor& target) const;

private:
    enum class Term { Own, CrossEntropy, SquaredError };

    Term termFor(const Shape& output, const at::Tensor& target) const;
    /// Whether the output's scalars are the whole loss. `comesFirst` says whether the output starts with a scalar.
    bool scalarsAreAll(bool comesFirst) const { return comesFirst || m_callsLossFunction; }

    /// The row counts of the model's embedding tables.
    std::set<std::int64_t> m_vocabularies;
    bool m_callsLossFunction;
    bool m_widensScores;
};

} // namespace layerscope
