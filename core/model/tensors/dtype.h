// Element types of tensors, under PyTorch's names.
#pragma once

#include <optional>
#include <string_view>

namespace layerscope {

enum class DType {
    Unknown,
    Bool,
    UInt8,
    UInt16,
    UInt32,
    UInt64,
    Int8,
    Int16,
    Int32,
    Int64,
    Float16,
    BFloat16,
    Float32,
    Float64,
    Complex32,
    Complex64,
    Complex128,
    Float8E4M3FN,
    Float8E5M2,
    Float8E4M3FNUZ,
    Float8E5M2FNUZ,
    Float8E8M0FNU,
    QInt8,
    QUInt8,
    QInt32,
    QUInt4x2,
    QUInt2x4,
    Float4E2M1FNx2,
    Bits1x8,
    Bits2x4,
    Bits4x2,
    Bits8,
    Bits16,
};

std::string_view dtypeName(DType dtype);
/// Takes PyTorch's names and their usual short forms ("float32", "torch.half", "bf16"), in any case.
std::optional<DType> parseDType(std::string_view name);
int elementBytes(DType dtype);
/// The four types that a model can be converted between: float16, bfloat16, float32 and float64.
bool isPrecision(DType dtype);
bool isComplex(DType dtype);
/// PyTorch's own quantized types, such as qint8.
bool isQuantized(DType dtype);
/// Plain integers and bool.
bool isIntegral(DType dtype);

} // namespace layerscope
