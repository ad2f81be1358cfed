// The share of a mixture of experts that works on each token.
#pragma once

#include "core/analysis/costs/operation_costs.h"

#include <unordered_map>

namespace layerscope {

/// Some code, such as transformers' for Llama 4, multiplies every token by every expert and then drops most results.
/// A server sends each token only to the experts that its router has chosen.
class ExpertRouting {
public:
    ExpertRouting(const OperatorLog& operatorLog, const std::vector<CountedOperation>& operations);

    /// The parameters of the experts that a token is not sent to; 0 for a model with no experts.
    std::int64_t idleParams() const { return m_idleParams; }
    /// How much of an operation's work is for the experts that were chosen: 1 unless it is for all of them.
    double shareOf(const Operation& operation) const;
    /// With only that share of its arithmetic.
    CountedOperation routed(CountedOperation counted) const;

private:
    struct Choice {
        std::int64_t chosen = 1;
        std::int64_t experts = 1;
        std::int64_t tokens = 0;
    };

    Choice choiceFor(const Operation& operation) const;

    std::int64_t m_idleParams = 0;
    std::unordered_map<const Operation*, Choice> m_dense;
};

} // namespace layerscope
