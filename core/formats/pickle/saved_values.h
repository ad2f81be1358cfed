// Lists the leaves of inputs that were pickled: tensors and plain values.
#pragma once

#include "core/formats/pickle/pickle.h"
#include "core/model/layers/file_contents.h"
#include "core/model/tensors/input_spec.h"

namespace layerscope {

struct SavedValue {
    InputSpec spec;
    std::optional<StoredTensor> tensor;
};

/// The leaves of nested dicts, lists and tuples, in order, under dotted names that start with `name`.
std::vector<SavedValue> savedValues(const PickleValue& value, const std::string& name);

} // namespace layerscope
