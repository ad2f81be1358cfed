#include "core/analysis/timing/constants.h"

#include <algorithm>
#include <cmath>

namespace layerscope {
namespace {

/// The least that a kernel takes, however small. The smallest products in the measurements take about this.
constexpr double gapMilliseconds = 0.002;

const std::vector<std::string>& constantNames() {
    static const auto names = [] {
        std::vector<std::string> all;
        for (std::size_t kind = 0; kind <= anyKind; ++kind) {
            const std::string start(kind == anyKind ? "any" : nameOf(static_cast<KernelKind>(kind)));
            for (const EnumName& resource : namesOf(Resource())) {
                for (const EnumName& trait : namesOf(Trait()))
                    all.push_back(std::string(start).append(", ").append(resource.key).append(", ").append(trait.key));
            }
        }
        return all;
    }();
    return names;
}

/// 0 where tensor cores do not serve it.
double tensorTeraflops(const Card& card, KernelKind kind, DType dtype, Tf32 tf32) {
    const Datasheet& sheet = card.datasheet.value();
    if (kind > KernelKind::Recurrent)
        return 0;
    if (dtype == DType::Float16 || (dtype == DType::BFloat16 && !card.lacksBFloat16()))
        return sheet.halfTeraflops;
    const bool isCudnns =
        kind != KernelKind::Product && kind != KernelKind::BatchedProduct && kind != KernelKind::Attention;
    return dtype == DType::Float32 && (tf32 == Tf32::Always || (tf32 == Tf32::Convolutions && isCudnns))
               ? sheet.tf32Teraflops
               : 0;
}

} // namespace

Constants constantsOf(const NamedConstants& named) {
    Constants constants{};
    for (std::size_t place = 0; place < constantCount; ++place) {
        if (const auto found = named.find(constantNames()[place]); found != named.end())
            constants[place] = found->second;
    }
    return constants;
}

Constants measuredConstantsOf(const CardTuning& tuning) {
    Constants sum = constantsOf(tuning.constants);
    const Constants own = constantsOf(tuning.own);
    std::transform(sum.begin(), sum.end(), own.begin(), sum.begin(), std::plus());
    return sum;
}

NamedConstants namedConstants(const Constants& constants) {
    NamedConstants named;
    for (std::size_t place = 0; place < constantCount; ++place) {
        if (const double rounded = std::round(1000 * constants[place]) / 1000; rounded != 0)
            named[constantNames()[place]] = rounded;
    }
    return named;
}

std::array<double, 2> IdealKernel::slowed(const Constants& constants) const {
    std::array<double, 2> times = milliseconds;
    for (const Resource resource : {Resource::Arithmetic, Resource::Memory}) {
        const double* own = &constants[constantAt(kind, resource, 0)];
        const double* shared = &constants[constantAt(anyKind, resource, 0)];
        double exponent = 0;
        for (std::size_t trait = 0; trait < traitCount; ++trait)
            exponent += traits[trait] * (own[trait] + shared[trait]);
        times.at(static_cast<std::size_t>(resource)) *= std::exp(exponent);
    }
    return times;
}

double IdealKernel::time(const Constants& constants) const {
    const auto [arithmetic, memory] = slowed(constants);
    return std::hypot(arithmetic, memory) + gapMilliseconds;
}

std::string IdealKernel::group() const {
    const auto has = [this](Trait trait) { return traits.at(static_cast<std::size_t>(trait)) != 0; };
    return std::string(nameOf(static_cast<KernelKind>(kind))) + (has(Trait::Half)          ? " in 16 bits"
                                                                 : has(Trait::TensorCores) ? " in TF32"
                                                                                           : " in 32 bits");
}

double peakRateOf(const Card& card, KernelKind kind, DType dtype, Tf32 tf32) {
    if (const double tensor = tensorTeraflops(card, kind, dtype, tf32); tensor > 0)
        return 1e12 * tensor;
    const double plain = 1e12 * card.datasheet.value().float32Teraflops;
    if (dtype != DType::Float64)
        return plain;
    // Only the first chip of each generation is made for science.
    const double capability = card.computeCapability;
    return plain / (capability > 0 && capability < 12 && capability == std::floor(capability) ? 2 : 64);
}

IdealKernel idealOf(const Kernel& kernel, const Card& card, Tf32 tf32) {
    const Datasheet& sheet = card.datasheet.value();
    const double rate = peakRateOf(card, kernel.kind, kernel.dtype, tf32);
    const double bandwidth = 1e9 * sheet.gigabytesPerSecond;
    IdealKernel ideal{static_cast<std::size_t>(kernel.kind),
                      {1000 * kernel.flops / rate, 1000 * kernel.bytes / bandwidth},
                      gapMilliseconds * kernel.launches,
                      kernel.traits};
    const auto set = [&](Trait trait, double value) {
        ideal.traits.at(static_cast<std::size_t>(trait)) = static_cast<float>(value);
    };
    if (kernel.kind == KernelKind::Relayout && tensorTeraflops(card, KernelKind::Convolution, kernel.dtype, tf32) == 0)
        return {.kind = ideal.kind};

    // For a card that the user has typed in, about what others of its speed have.
    const double multiprocessors =
        sheet.multiprocessors > 0 ? sheet.multiprocessors : 12 * std::sqrt(sheet.float32Teraflops);
    constexpr double ampleWatts = 3.2;
    const bool onTensorCores = tensorTeraflops(card, kernel.kind, kernel.dtype, tf32) > 0;
    set(Trait::TensorCores, onTensorCores);
    set(Trait::Underfilled, std::log1p(multiprocessors / std::max(1.0, kernel.blocks)));
    if (sheet.cacheMebibytes > 0)
        set(Trait::Cached, 1 / (1 + kernel.bytes / (sheet.cacheMebibytes * (1 << 20))));
    if (sheet.watts > 0 && kernel.kind <= KernelKind::Recurrent) // moving data takes little power
        set(Trait::PowerLimited, std::max(0.0, std::log(ampleWatts * multiprocessors / sheet.watts)));
    if (onTensorCores) // a GeForce card has a ratio of 2, and an A100 of 16
        set(Trait::WideCores, std::log(rate / (4e12 * sheet.float32Teraflops)));
    return ideal;
}

} // namespace layerscope
