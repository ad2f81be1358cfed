// What serving needs to know of a language model, read from one pass over one sequence.
#pragma once

#include "core/model/recording/operator_log.h"

#include <map>

namespace layerscope {

/// The keys or the values of one attention layer, or their latent form.
struct CachedTensor {
    /// A latent form has one, which every GPU holds.
    std::int64_t heads = 1;
    std::int64_t headSize = 0;
    /// The most tokens that it keeps; 0 for all.
    std::int64_t window = 0;
};

/// A product with a weight.
struct WeightProduct {
    /// Its place in the operator log's operations.
    std::size_t operation = 0;
    std::string layer;
    std::int64_t elements = 0;
    /// For one token.
    double macs = 0;
    double outputs = 0;
};

struct Decoder {
    std::int64_t tokens = 0;
    std::int64_t vocabulary = 0;
    std::int64_t hiddenSize = 0;
    /// 0 if it has no attention.
    std::int64_t queryHeads = 0;
    std::vector<CachedTensor> cached;
    /// What recurrent layers and indexers keep, in the precision of the run.
    std::vector<KeptTensor> kept;
    /// By its place in the operator log: the share that a server does of an operation that is for all experts.
    std::map<std::size_t, double> routedShares;
    /// The last gives the scores over the vocabulary.
    std::vector<WeightProduct> products;
};

/// Throws Error, with the reason, for a model that is no decoder of text.
Decoder decoderOf(const Model& model, const OperatorLog& operatorLog);

} // namespace layerscope
