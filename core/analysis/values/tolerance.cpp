#include "core/analysis/values/tolerance.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace layerscope {
namespace {

struct ArithmeticRow {
    std::string_view name;
    /// docs/benchmarks.md has the errors of healthy models beside these.
    double tolerance;
    double roundingOfOperator;
};

/// In the order of Arithmetic.
constexpr auto arithmeticRows = std::to_array<ArithmeticRow>({{"float32", 1e-4, 5e-5},
                                                              {"TF32", 1e-2, 2e-2},
                                                              {"float16", 1e-2, 2e-2},
                                                              {"bfloat16", 8e-2, 0.15},
                                                              {"int8", 0.15, HUGE_VAL}});

const ArithmeticRow& rowFor(Arithmetic arithmetic) {
    return arithmeticRows.at(static_cast<std::size_t>(arithmetic));
}

/// cuDNN runs these in TF32 by default, from compute capability 8.0 on.
bool usesCudnn(const Model& model) {
    return std::ranges::any_of(model.tree.layers(), [](const Layer& layer) {
        return std::ranges::any_of(layer.weights, [](const Weight& weight) {
            return (weight.spec.shape.size() > 2 && weight.name == "weight") || weight.name.starts_with("weight_hh");
        });
    });
}

} // namespace

Candidate::Candidate(const Model& model, const RunSettings& settings, const Conditions& conditions)
    : task(std::get<VerifyTask>(settings.task)), usesAutocast(settings.autocast != MixedPrecision::Off),
      device(conditions.device), m_isDouble(conditions.precision == DType::Float64) {
    if (conditions.quantization != Quantization::None)
        arithmetic = Arithmetic::Int8;
    else if (settings.autocast == MixedPrecision::BFloat16 || conditions.precision == DType::BFloat16)
        arithmetic = Arithmetic::BFloat16;
    else if (usesAutocast || conditions.precision == DType::Float16)
        arithmetic = Arithmetic::Float16;
    else if (device.computeCapability >= 8 && (settings.tf32 || usesCudnn(model)))
        arithmetic = Arithmetic::Tf32;
}

double Candidate::tolerance() const {
    return task.tolerance.value_or(rowFor(arithmetic).tolerance);
}

double Candidate::roundingOfOperator() const {
    return rowFor(arithmetic).roundingOfOperator;
}

std::string_view Candidate::typeName() const {
    return m_isDouble ? "float64" : rowFor(arithmetic).name;
}

std::string Candidate::text() const {
    const std::string place = isOnCpu() ? "the CPU" : device.id;
    return fmt::format("{}{}{}{} on {}{}", isOther() ? fileName(task.other) + " in " : "",
                       task.compiled ? "compiled " : "", typeName(), usesAutocast ? " autocast" : "", place,
                       device.host.empty() ? "" : " of " + device.host);
}

std::optional<double> largestValueOf(DType type) {
    switch (type) {
    case DType::Float16:
        return 65504;
    case DType::BFloat16:
    case DType::Float32:
        return FLT_MAX;
    case DType::Float64:
        return DBL_MAX;
    default:
        return std::nullopt;
    }
}

} // namespace layerscope
