// Reads the values of saved tensors, a piece at a time and without LibTorch.
#pragma once

#include "core/model/layers/file_contents.h"
#include "core/model/tensors/tensor_statistics.h"

#include <functional>

namespace layerscope {

/// A progress callback, given the fraction done. Returning false cancels the work, which then gives no result.
using Proceed = std::function<bool(double done)>;

/// Reads only that tensor's bytes. Throws Error if its values are not in the file or cannot be decoded, and if the file
/// has changed since its index was read.
std::optional<TensorStatistics> tensorStatistics(const FileContents& contents, const StoredTensor& tensor,
                                                 const Proceed& proceed);

/// The share of zeros in each tensor. Of every `stride` rows of a matrix it reads one. Throws as tensorStatistics()
/// does.
std::vector<double> zeroShares(const FileContents& contents, const std::vector<const StoredTensor*>& tensors,
                               std::int64_t stride);

/// Of one shape.
using TensorPair = std::pair<const StoredTensor*, const StoredTensor*>;

struct SquaredNorms {
    double first = 0;
    double difference = 0;
};

/// For each pair, of which the first is in `one` file and the second in the `other`. Empty if it is cancelled, and if
/// any is no plain tensor. Throws as tensorStatistics() does.
std::vector<SquaredNorms> squaredNormsOf(const FileContents& one, const FileContents& other,
                                         const std::vector<TensorPair>& pairs, const Proceed& proceed);

/// Looks for NaN and Inf in every tensor, an optimizer's too.
std::optional<WeightCheck> checkWeights(const FileContents& contents, const Proceed& proceed);

} // namespace layerscope
