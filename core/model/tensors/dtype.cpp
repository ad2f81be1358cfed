#include "core/model/tensors/dtype.h"

#include "core/base/text.h"

#include <array>

namespace layerscope {
namespace {

struct DTypeRow {
    DType dtype;
    int bytes;
    std::string_view name;
    std::string_view aliases;
};

constexpr auto dtypes = std::to_array<DTypeRow>({
    {DType::Unknown, 0, "unknown", ""},
    {DType::Bool, 1, "bool", ""},
    {DType::UInt8, 1, "uint8", "byte u8"},
    {DType::UInt16, 2, "uint16", ""},
    {DType::UInt32, 4, "uint32", ""},
    {DType::UInt64, 8, "uint64", ""},
    {DType::Int8, 1, "int8", "char i8"},
    {DType::Int16, 2, "int16", "short i16"},
    {DType::Int32, 4, "int32", "int i32"},
    {DType::Int64, 8, "int64", "long i64"},
    {DType::Float16, 2, "float16", "half fp16 f16"},
    {DType::BFloat16, 2, "bfloat16", "bf16"},
    {DType::Float32, 4, "float32", "float fp32 f32"},
    {DType::Float64, 8, "float64", "double fp64 f64"},
    {DType::Complex32, 4, "complex32", "chalf complexhalf"},
    {DType::Complex64, 8, "complex64", "cfloat complexfloat"},
    {DType::Complex128, 16, "complex128", "cdouble complexdouble"},
    {DType::Float8E4M3FN, 1, "float8_e4m3fn", ""},
    {DType::Float8E5M2, 1, "float8_e5m2", ""},
    {DType::Float8E4M3FNUZ, 1, "float8_e4m3fnuz", ""},
    {DType::Float8E5M2FNUZ, 1, "float8_e5m2fnuz", ""},
    {DType::Float8E8M0FNU, 1, "float8_e8m0fnu", ""},
    {DType::QInt8, 1, "qint8", ""},
    {DType::QUInt8, 1, "quint8", ""},
    {DType::QInt32, 4, "qint32", ""},
    {DType::QUInt4x2, 1, "quint4x2", ""},
    {DType::QUInt2x4, 1, "quint2x4", ""},
    {DType::Float4E2M1FNx2, 1, "float4_e2m1fn_x2", ""},
    {DType::Bits1x8, 1, "bits1x8", ""},
    {DType::Bits2x4, 1, "bits2x4", ""},
    {DType::Bits4x2, 1, "bits4x2", ""},
    {DType::Bits8, 1, "bits8", ""},
    {DType::Bits16, 2, "bits16", ""},

});

constexpr bool rowsFollowTheEnum() {
    for (std::size_t i = 0; i < dtypes.size(); ++i) {
        if (static_cast<std::size_t>(dtypes[i].dtype) != i)
            return false;
    }
    return true;
}
static_assert(rowsFollowTheEnum());

} // namespace

std::string_view dtypeName(DType dtype) {
    return dtypes.at(static_cast<std::size_t>(dtype)).name;
}

std::optional<DType> parseDType(std::string_view name) {
    std::string word = lowercase(trimmed(name));
    if (word.starts_with("torch."))
        word.erase(0, word.find('.') + 1);
    if (word.empty())
        return std::nullopt;
    for (const auto& row : dtypes) {
        if (row.dtype != DType::Unknown && (word == row.name || isOneOf(word, row.aliases)))
            return row.dtype;
    }
    return std::nullopt;
}

int elementBytes(DType dtype) {
    return dtypes.at(static_cast<std::size_t>(dtype)).bytes;
}

bool isPrecision(DType dtype) {
    return dtype >= DType::Float16 && dtype <= DType::Float64;
}

bool isComplex(DType dtype) {
    return dtype >= DType::Complex32 && dtype <= DType::Complex128;
}

bool isQuantized(DType dtype) {
    return dtype >= DType::QInt8 && dtype <= DType::QUInt2x4;
}

bool isIntegral(DType dtype) {
    return dtype >= DType::Bool && dtype <= DType::Int64;
}

} // namespace layerscope
