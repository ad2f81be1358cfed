#include "core/formats/values/element_decoding.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <vector>

namespace layerscope {

namespace {

constexpr double notANumber = std::numeric_limits<double>::quiet_NaN();

/// A float of at most 16 bits, as the value of each of its bit patterns.
std::vector<double> floatTable(int exponentBits, int mantissaBits, int bias, bool hasInfinity) {
    const int half = 1 << (exponentBits + mantissaBits);
    std::vector<double> table(2 * half);
    for (int bits = 0; bits < half; ++bits) {
        const int exponent = bits >> mantissaBits;
        const int mantissa = bits & ((1 << mantissaBits) - 1);
        table[bits] =
            std::ldexp(mantissa + (exponent > 0 ? 1 << mantissaBits : 0), std::max(exponent, 1) - bias - mantissaBits);
        if (hasInfinity && exponent == (1 << exponentBits) - 1)
            table[bits] = mantissa == 0 ? std::numeric_limits<double>::infinity() : notANumber;
        table[half + bits] = -table[bits];
    }
    return table;
}

std::vector<double> withNans(std::vector<double> table, std::initializer_list<int> patterns) {
    for (const int bits : patterns)
        table[bits] = notANumber;
    return table;
}

const std::vector<double>& float8Table(DType dtype) {
    static const std::array tables{withNans(floatTable(4, 3, 7, false), {0x7F, 0xFF}), floatTable(5, 2, 15, true),
                                   withNans(floatTable(4, 3, 8, false), {0x80}),
                                   withNans(floatTable(5, 2, 16, false), {0x80}), [] {
                                       std::vector<double> powers(256, notANumber);
                                       for (int bits = 0; bits < 255; ++bits)
                                           powers[bits] = std::ldexp(1, bits - 127);
                                       return powers;
                                   }()};
    return tables.at(static_cast<std::size_t>(dtype) - static_cast<std::size_t>(DType::Float8E4M3FN));
}

double float16(std::uint16_t bits) {
    static const auto table = floatTable(5, 10, 15, true);
    return table[bits];
}

struct Decoder {
    const char* bytes;
    std::int64_t step;
    bool bigEndian;
    std::span<double> numbers;

    template <typename Stored>
    Stored load(const char* from) const {
        std::array<char, sizeof(Stored)> raw{};
        std::memcpy(raw.data(), from, raw.size());
        if (bigEndian)
            std::reverse(raw.begin(), raw.end());
        return std::bit_cast<Stored>(raw);
    }

    template <typename Stored, typename Convert = std::identity>
    void real(Convert convert = {}) const {
        for (std::int64_t i = 0; i < std::ssize(numbers); ++i)
            numbers[i] = static_cast<double>(convert(load<Stored>(bytes + i * step)));
    }

    template <typename Stored, typename Convert = std::identity>
    void complex(Convert convert = {}) const {
        for (std::int64_t i = 0; i < std::ssize(numbers); ++i) {
            const double re = convert(load<Stored>(bytes + i * step));
            const double im = convert(load<Stored>(bytes + i * step + sizeof(Stored)));
            numbers[i] = std::isnan(re) || std::isnan(im) ? notANumber : std::hypot(re, im);
        }
    }
};

} // namespace

bool isDecodable(DType dtype) {
    return dtype != DType::Unknown && dtype <= DType::QInt32;
}

void decodeElements(DType dtype, const char* bytes, std::int64_t step, bool bigEndian, std::span<double> numbers) {
    const Decoder decode{bytes, step, bigEndian, numbers};
    // clang-format off
    switch (dtype) {
    case DType::Bool: case DType::UInt8: case DType::QUInt8: return decode.real<std::uint8_t>();
    case DType::UInt16: return decode.real<std::uint16_t>();
    case DType::UInt32: return decode.real<std::uint32_t>();
    case DType::UInt64: return decode.real<std::uint64_t>();
    case DType::Int8: case DType::QInt8: return decode.real<std::int8_t>();
    case DType::Int16: return decode.real<std::int16_t>();
    case DType::Int32: case DType::QInt32: return decode.real<std::int32_t>();
    case DType::Int64: return decode.real<std::int64_t>();
    case DType::Float16: return decode.real<std::uint16_t>(float16);
    case DType::BFloat16: return decode.real<std::uint16_t>([](std::uint32_t bits) { return std::bit_cast<float>(bits << 16); });
    case DType::Float32: return decode.real<float>();
    case DType::Float64: return decode.real<double>();
    case DType::Complex32: return decode.complex<std::uint16_t>(float16);
    case DType::Complex64: return decode.complex<float>();
    case DType::Complex128: return decode.complex<double>();
    default: return decode.real<std::uint8_t>([&table = float8Table(dtype)](std::uint8_t bits) { return table[bits]; });
    }
    // clang-format on
}

} // namespace layerscope
