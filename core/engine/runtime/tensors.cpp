#include "core/engine/runtime/tensors.h"

#include "core/base/error.h"

#include <ATen/NestedTensorImpl.h>
#include <ATen/ops/_validate_sparse_compressed_tensor_args.h>
#include <ATen/ops/_validate_sparse_coo_tensor_args.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/sparse_compressed_tensor.h>
#include <ATen/ops/sparse_coo_tensor.h>

namespace layerscope {
namespace {

using c10::ScalarType;

constexpr auto scalarTypes = std::to_array<std::pair<DType, ScalarType>>({
    {DType::Float32, ScalarType::Float},
    {DType::Int64, ScalarType::Long},
    {DType::Bool, ScalarType::Bool},
    {DType::UInt8, ScalarType::Byte},
    {DType::UInt16, ScalarType::UInt16},
    {DType::UInt32, ScalarType::UInt32},
    {DType::UInt64, ScalarType::UInt64},
    {DType::Int8, ScalarType::Char},
    {DType::Int16, ScalarType::Short},
    {DType::Int32, ScalarType::Int},
    {DType::Float16, ScalarType::Half},
    {DType::BFloat16, ScalarType::BFloat16},
    {DType::Float64, ScalarType::Double},
    {DType::Complex32, ScalarType::ComplexHalf},
    {DType::Complex64, ScalarType::ComplexFloat},
    {DType::Complex128, ScalarType::ComplexDouble},
    {DType::Float8E4M3FN, ScalarType::Float8_e4m3fn},
    {DType::Float8E5M2, ScalarType::Float8_e5m2},
    {DType::Float8E4M3FNUZ, ScalarType::Float8_e4m3fnuz},
    {DType::Float8E5M2FNUZ, ScalarType::Float8_e5m2fnuz},
    {DType::Float8E8M0FNU, ScalarType::Float8_e8m0fnu},
    {DType::QInt8, ScalarType::QInt8},
    {DType::QUInt8, ScalarType::QUInt8},
    {DType::QInt32, ScalarType::QInt32},
});

void collectTensors(const c10::IValue& value, int depth, std::vector<at::Tensor>& tensors) {
    constexpr int deepest = 256; // a scripted object can hold itself
    if (depth > deepest)
        return;
    const auto collectAll = [&](const auto& items) {
        for (const c10::IValue& item : items)
            collectTensors(item, depth + 1, tensors);
    };
    if (value.isTensor() && value.toTensor().defined()) {
        tensors.push_back(value.toTensor());
    } else if (value.isList()) {
        collectAll(value.toListRef());
    } else if (value.isTuple()) {
        collectAll(value.toTupleRef().elements());
    } else if (value.isObject()) {
        collectAll(value.toObjectRef().slots());
    } else if (value.isGenericDict()) {
        for (const auto& entry : value.toGenericDict())
            collectTensors(entry.value(), depth + 1, tensors);
    }
}

/// A nested tensor has no one shape. This gives each ragged dimension its mean size.
Shape meanShape(const at::Tensor& nested) {
    const at::Tensor& sizes = at::native::get_nested_tensor_impl(nested)->get_nested_sizes();
    if (sizes.dim() != 2 || sizes.size(0) == 0)
        return {0};
    const auto table = sizes.accessor<std::int64_t, 2>();
    Shape shape{table.size(0)};
    for (std::int64_t dimension = 0; dimension < table.size(1); ++dimension) {
        std::int64_t sum = 0;
        for (std::int64_t row = 0; row < table.size(0); ++row)
            sum += table[row][dimension];
        shape.push_back(sum / table.size(0));
    }
    return shape;
}

/// LibTorch's kernels trust the indices, so they are checked.
at::Tensor readSparse(const Archive& archive, const StoredTensor& stored) {
    std::vector<at::Tensor> parts;
    for (const StoredTensor& part : stored.parts)
        parts.push_back(readTensor(archive, part.storage, part));
    const Shape& shape = stored.spec.shape;
    if (parts.size() == 2) {
        at::_validate_sparse_coo_tensor_args(parts[1], parts[0], shape);
        return at::sparse_coo_tensor(parts[1], parts[0], shape, parts[0].options().layout(at::kSparse)).coalesce();
    }
    const auto layout = stored.form == "sparse_csc"   ? at::kSparseCsc
                        : stored.form == "sparse_bsr" ? at::kSparseBsr
                        : stored.form == "sparse_bsc" ? at::kSparseBsc
                                                      : at::kSparseCsr;
    at::_validate_sparse_compressed_tensor_args(parts[2], parts[1], parts[0], shape, layout);
    return at::sparse_compressed_tensor(parts[2], parts[1], parts[0], shape, parts[0].options().layout(layout));
}

} // namespace

ScalarType toScalarType(DType dtype) {
    for (const auto& [ours, theirs] : scalarTypes) {
        if (ours == dtype)
            return theirs;
    }
    throw Error("LibTorch has no dtype " + std::string(dtypeName(dtype)) + ".");
}

DType toDType(ScalarType type) {
    for (const auto& [ours, theirs] : scalarTypes) {
        if (theirs == type)
            return ours;
    }
    return DType::Unknown;
}

TensorSpec specOf(const at::Tensor& tensor) {
    return {tensor.is_nested() ? meanShape(tensor) : tensor.sizes().vec(), toDType(tensor.scalar_type())};
}

std::vector<at::Tensor> tensorsIn(const c10::IValue& value) {
    std::vector<at::Tensor> tensors;
    collectTensors(value, 0, tensors);
    return tensors;
}

at::Tensor readTensor(const Archive& archive, const std::string& entry, const StoredTensor& stored) {
    if (stored.isSparse())
        return readSparse(archive, stored);
    const auto type = toScalarType(stored.spec.dtype);
    const std::int64_t bytes = archive.size(entry);
    const std::int64_t needed = stored.storageElements();
    if (needed < 0 || needed > bytes / elementBytes(stored.spec.dtype))
        throw Error("Its entry '" + entry + "' is too short for its tensor. Save or copy the file again.");
    const at::Tensor raw = at::empty({bytes}, at::kByte);
    archive.readInto(entry, raw.data_ptr());
    return at::empty({0}, type).set_(raw.storage(), stored.offset, stored.spec.shape, stored.strides);
}

} // namespace layerscope
