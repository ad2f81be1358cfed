// Whether a candidate gives the values of its reference, which layers are to blame if not, and what cures it.
#pragma once

#include "core/base/names.h"
#include "core/model/recording/script.h"

namespace layerscope {

/// An error is the L2 norm of the difference over that of the reference. It is infinite where either is not finite.
struct LayerValues {
    std::optional<double> error;
    /// What remains when the layer is given the reference's inputs, and its children's results are the reference's.
    std::optional<double> ownError;
    /// Of the reference's output.
    std::optional<double> largest;
    /// That, as a share of the most that the type of the candidate's output holds.
    std::optional<double> rangePercent;
    /// In the candidate's output.
    std::optional<std::int64_t> notFinite;
    /// How many layers had their first output before it.
    int order = 0;
};

enum class Cause { Overflow, Underflow, NaN, Rounding, OtherWeights, OtherCode };

constexpr auto namesOf(Cause /*cause*/) {
    return std::to_array<EnumName>(
        {{"overflow"}, {"underflow"}, {"nan"}, {"rounding"}, {"other weights"}, {"other code"}});
}

struct Culprit {
    std::string path;
    /// "" if no single one is to blame.
    std::string operatorName;
    CodeLine line;
    Cause cause = Cause::Rounding;
    /// The output's error when this layer alone is the candidate's. Unset where that could not be tried.
    std::optional<double> harm;
    /// What happens there, in whole sentences.
    std::string explanation;
};

/// How many of the top classes or tokens are the reference's.
struct Agreement {
    std::int64_t same = 0;
    std::int64_t all = 0;
    bool ofTokens = false;
};

struct Cure {
    /// The layers to keep in float32. The path "" is the whole model.
    std::vector<std::string> keep;
    /// Of a real run.
    double error = 0;
    /// Python that defines convert(model); "" if there is none that works.
    std::string code;
    /// That run was of these very lines. A graph has no modules to apply them to.
    bool ranCode = false;
};

/// How much the inputs prove.
enum class Evidence { Given, SampleText, Example, Random };

constexpr auto namesOf(Evidence /*evidence*/) {
    return std::to_array<EnumName>({{"given"}, {"sample text"}, {"example"}, {"random"}});
}

struct ValueCheck {
    /// As in "float16 on the CPU", and "float32 on the CPU".
    std::string candidate;
    std::string reference;
    /// Of the output that is furthest off.
    double error = 0;
    double tolerance = 0;
    /// Why the outputs cannot be set against each other; "" if they can.
    std::string whyUnlike;
    std::optional<Agreement> agreement;
    Evidence evidence = Evidence::Given;
    /// The model has dropout or draws random numbers, which were made the same on both sides.
    bool isRandom = false;
    /// Products of 16 bits were computed in float32 and rounded, since the CPU's own kernels were too slow to wait for.
    bool isWidened = false;
    /// The first cause first.
    std::vector<Culprit> culprits;
    std::optional<Cure> cure;
    /// The search has come to its end, and was not stopped.
    bool isFinished = false;
    int passes = 0;

    bool isSame() const { return error <= tolerance; }
};

} // namespace layerscope
