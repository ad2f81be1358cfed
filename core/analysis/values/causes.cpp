#include "core/analysis/values/causes.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/model/recording/operator_log.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace layerscope {
namespace {

using Inspected = std::vector<InspectedOperator>;

Culprit blamed(const InspectedOperator& at, Cause cause, std::string explanation) {
    return {.operatorName = at.name, .line = at.line, .cause = cause, .explanation = std::move(explanation)};
}

std::string shortName(const InspectedOperator& inspected) {
    return std::string(shortOperatorName(inspected.name));
}

Culprit ofNotFinite(const InspectedOperator& at, const Inspected& all, const Candidate& candidate) {
    const std::string_view type = dtypeName(at.dtype);
    const double limit = largestValueOf(at.dtype).value_or(HUGE_VAL);
    if (at.readsInfiniteWeight)
        return blamed(at, Cause::Overflow,
                      fmt::format("A weight that {} reads is too large for {}.", shortName(at), type));
    if (at.infinities + at.nans == 0 && at.readsFlushed.value_or(all.size()) < all.size()) {
        const InspectedOperator& earlier = all[at.readsFlushed.value_or(0)];
        return blamed(earlier, Cause::Underflow,
                      fmt::format("Some results of {} are too small for {} and become 0. From those, {} makes NaN or "
                                  "infinity.",
                                  shortName(earlier), dtypeName(earlier.dtype), shortName(at)));
    }
    if (at.infinities + at.nans == 0)
        return blamed(
            at, Cause::NaN,
            fmt::format("After rounding, {} is given values for which it has no finite result.", shortName(at)));
    if (at.largest > limit)
        return blamed(at, Cause::Overflow,
                      fmt::format("The result of {} reaches {}, and {} ends at {}.", shortName(at),
                                  at.largest < 1e9 ? groupedText(std::llround(at.largest)) : errorText(at.largest),
                                  type, limit < 1e9 ? groupedText(std::llround(limit)) : errorText(limit)));
    return blamed(at, at.nans > 0 ? Cause::NaN : Cause::Overflow,
                  fmt::format("In {}, {} gives {} where float32 on the CPU gives a number.", candidate.text(),
                              shortName(at), at.nans > 0 ? "NaN" : "infinity"));
}

Culprit ofSwappedLayer(const Inspected& all, const Candidate& candidate) {
    constexpr double smallestNormalHalf = 6.1e-5;
    if (all.empty())
        return {.cause = candidate.isCurable() ? Cause::Rounding : Cause::OtherCode};
    const auto isNotFinite = [](const InspectedOperator& it) { return it.infinities + it.nans + it.undefined > 0; };
    if (const auto first = std::ranges::find_if(all, isNotFinite); first != all.end())
        return ofNotFinite(*first, all, candidate);
    // Of several that round alike, the first has the most operators after it to magnify that.
    const double most = std::ranges::max(all, {}, &InspectedOperator::error).error;
    const InspectedOperator& worst = *std::ranges::find_if(all, [&](const auto& it) { return !(it.error < most / 2); });
    const std::string moved = fmt::format("The result of {} is off by {}", shortName(worst), errorText(worst.error));
    if (worst.dtype == DType::Float16 && worst.largest < smallestNormalHalf && worst.error > 1e-3)
        return blamed(
            worst, Cause::Underflow,
            fmt::format("{}: it is at most {}, which is too small for float16.", moved, errorText(worst.largest)));
    if (worst.error > candidate.roundingOfOperator())
        return blamed(worst, Cause::OtherCode, moved + " on the same arguments, which is more than rounding explains.");
    if (candidate.arithmetic == Arithmetic::Float32 && worst.error == 0)
        return blamed(worst, Cause::OtherCode,
                      fmt::format("PyTorch runs it as {}, which computes something else than the layer's Python code.",
                                  shortName(worst)));
    const auto flushes = [](const InspectedOperator& it) { return it.elements > 0 && it.flushed * 10 >= it.elements; };
    if (const auto first = std::ranges::find_if(all, flushes);
        first != all.end() && first->dtype == DType::Float16 && !contains(first->name, "softmax"))
        return blamed(
            *first, Cause::Underflow,
            fmt::format("{} of the results of {} are too small for float16 and become 0.",
                        percentText(100.0 * static_cast<double>(first->flushed) / static_cast<double>(first->elements)),
                        shortName(*first)));
    return blamed(worst, Cause::Rounding, fmt::format("{} in {}.", moved, candidate.typeName()));
}

Culprit ofOtherModel(const SurveyedLayer& layer, const ValueAnswer& inspection, const Candidate& candidate) {
    const Inspected& ours = inspection.operators;
    const Inspected& theirs = inspection.referenceOperators;
    const auto [our, their] = std::ranges::mismatch(ours, theirs, [](const auto& one, const auto& other) {
        return one.name == other.name && one.settings == other.settings;
    });
    const bool hasOtherCode = our != ours.end() || their != theirs.end();
    const InspectedOperator first = ours.empty() ? InspectedOperator() : ours.front();
    if (layer.weightError > 0)
        return blamed(first, Cause::OtherWeights,
                      layer.weightError == 1 ? "It does not have the same weights in both."
                                             : "Its weights differ by " + errorText(layer.weightError) + ".");
    if (layer.hasBirth && !hasOtherCode)
        return blamed(first, candidate.arithmetic == Arithmetic::Float16 ? Cause::Overflow : Cause::NaN,
                      fmt::format("It makes values that are not finite in {}.", candidate.typeName()));
    if (!hasOtherCode && candidate.arithmetic != Arithmetic::Float32)
        return blamed(first, Cause::Rounding,
                      fmt::format("Its code and weights are the same, but in {}.", candidate.typeName()));
    if (!hasOtherCode)
        return blamed(first, Cause::OtherCode, "It has the same operators and weights, but joins them otherwise.");
    if (our == ours.end())
        return blamed(*their, Cause::OtherCode, "It lacks the reference's " + shortName(*their) + ".");
    return blamed(*our, Cause::OtherCode,
                  their == theirs.end() ? "It has a call of " + shortName(*our) + " that the reference lacks."
                  : our->name == their->name
                      ? fmt::format("It gives {} the values {}, and the reference {}.", shortName(*our), our->settings,
                                    their->settings)
                      : fmt::format("It calls {} where the reference calls {}.", shortName(*our), shortName(*their)));
}

} // namespace

Culprit culpritIn(const SurveyedLayer& layer, const ValueAnswer& inspection, const Candidate& candidate) {
    Culprit culprit = candidate.isOther() ? ofOtherModel(layer, inspection, candidate)
                                          : ofSwappedLayer(inspection.operators, candidate);
    culprit.path = layer.path;
    return culprit;
}

Culprit culpritOfReference(const Birth& birth) {
    const std::string name(shortOperatorName(birth.operatorName));
    return {birth.layer.value_or(""),
            birth.operatorName,
            birth.line,
            birth.isNaN ? Cause::NaN : Cause::Overflow,
            std::nullopt,
            birth.wasGiven ? fmt::format("A weight or an input that {} reads has NaN in it already.", name)
                           : fmt::format("Even in float32 on the CPU, {} makes {} there.", name,
                                         birth.isNaN ? "NaN" : "an infinity")};
}

} // namespace layerscope
