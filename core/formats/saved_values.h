// Finds the tensors and plain values in what torch.save pickled.
#pragma once

#include "core/formats/pickle.h"
#include "core/model/input_spec.h"

namespace layerscope {

/// Where a tensor's values lie in an archive.
struct StoredTensor {
    TensorSpec spec;
    Shape strides;
    /// In elements.
    std::int64_t offset = 0;
    /// The name of its storage; "" for a tensor that has no plain one, such as a meta tensor.
    std::string storage;
    bool savedOnHost = true;
    bool requiresGrad = true;
    bool wrappedAsParameter = false;

    /// Equal for two names of one tensor, but not for different views of one storage. "" without a storage.
    std::string identity() const;
};

/// Unset if the value is not a tensor. Throws Error for a tensor that is described wrongly.
std::optional<StoredTensor> asTensor(const PickleValue& value);

struct SavedValue {
    InputSpec spec;
    std::optional<StoredTensor> tensor;
};

/// The leaves of nested dicts, lists and tuples, in order, under dotted names that start with `name`.
std::vector<SavedValue> savedValues(const PickleValue& value, const std::string& name);

} // namespace layerscope
