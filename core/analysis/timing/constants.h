// The fitted constants, and the time that they give one kernel on one card.
//
// A kernel needs some time for its arithmetic at the card's peak, and some for its bytes at the card's bandwidth. Each
// is multiplied by exp(sum of trait x constant), with constants for its own kind and for any kind. Its time is the
// hypotenuse of the two, which is near the larger, plus a gap.
#pragma once

#include "core/analysis/timing/kernel.h"
#include "core/model/devices/duration.h"

namespace layerscope {

enum class Resource { Arithmetic, Memory };

constexpr auto namesOf(Resource /*resource*/) {
    return std::to_array<EnumName>({{"arithmetic"}, {"memory"}});
}

/// In place of a kind: the constants that all kinds share.
constexpr std::size_t anyKind = kindCount;
constexpr std::size_t constantCount = (kindCount + 1) * 2 * traitCount;

using Constants = std::array<double, constantCount>;

constexpr std::size_t constantAt(std::size_t kind, Resource resource, std::size_t trait) {
    return (kind * 2 + static_cast<std::size_t>(resource)) * traitCount + trait;
}

/// Their names are as in "convolution, memory, strided". One that is absent is 0, and one that is unknown is ignored.
Constants constantsOf(const NamedConstants& named);
/// Rounded to three decimals, and without the zeros.
NamedConstants namedConstants(const Constants& constants);

/// For the kernels that were measured on its card.
Constants measuredConstantsOf(const CardTuning& tuning);

/// A kernel on one card, before any constant.
struct IdealKernel {
    std::size_t kind = 0;
    /// By Resource, at the datasheet's rates.
    std::array<double, 2> milliseconds{};
    double gapMilliseconds = 0;
    std::array<float, traitCount> traits{};

    /// By Resource.
    std::array<double, 2> slowed(const Constants& constants) const;
    double time(const Constants& constants) const;
    /// "convolution in 16 bits". A card that has been measured on one such kernel is known for all.
    std::string group() const;
    Bound bound() const { return milliseconds[0] > milliseconds[1] ? Bound::Arithmetic : Bound::Memory; }
};

/// When float32 goes to tensor cores. PyTorch's default is convolutions only.
enum class Tf32 { Never, Convolutions, Always };

/// The card must have its speed.
IdealKernel idealOf(const Kernel& kernel, const Card& card, Tf32 tf32);

/// In FLOPs a second, for a kernel of this kind and type.
double peakRateOf(const Card& card, KernelKind kind, DType dtype, Tf32 tf32);

} // namespace layerscope
