// What the Python engine is asked in a check of values, and the numbers that it answers with.
#pragma once

#include "core/base/names.h"
#include "core/model/recording/script.h"
#include "core/model/tensors/tensor_spec.h"

#include <map>

namespace layerscope {

/// One pass of the candidate. An exact layer computes as the reference does, and a lowered one as the candidate.
struct ValueTrial {
    enum class Kind {
        /// As a user would run it, with nothing that could change its path.
        Plain,
        /// Beside the reference, for the figures of each layer.
        Survey,
        /// The two hand each other what goes between layers. With none lowered, that gives each layer's own error.
        Exchange,
        /// The exact layers run in float32 with the reference's weights. Both must be of one model.
        Swap,
        /// On a live model that `code` has converted.
        Code,
    };

    Kind kind = Kind::Plain;
    /// An exchange reads only the lowered ones, and the others only the exact ones.
    std::vector<std::string> exact;
    std::vector<std::string> lowered;
    /// The layer whose operators are to be described.
    std::optional<std::string> inspected;
    /// Products of 16 bits are computed in float32 and rounded, which is far quicker on a CPU.
    bool widened = false;
    /// Exact layers run on the CPU.
    bool onHost = false;
    bool compiled = false;
    std::string code;
    /// It is given up after this long, and then has no outputs. 0 never is.
    int mostSeconds = 0;
};

constexpr auto namesOf(ValueTrial::Kind /*kind*/) {
    return std::to_array<EnumName>({{"plain"}, {"survey"}, {"exchange"}, {"swap"}, {"code"}});
}

struct OutputValues {
    Shape shape;
    Shape referenceShape;
    DType dtype = DType::Unknown;
    /// For integers, the share of them that differ.
    double error = 0;
    /// Of its top items along the last dimension; of its elements, for integers.
    std::int64_t agreeing = 0;
    std::int64_t answers = 0;
    /// The operator that has made it.
    std::string madeBy;
};

struct SurveyedLayer {
    std::string path;
    std::optional<double> error;
    std::optional<double> ownError;
    std::optional<double> largest;
    std::optional<std::int64_t> notFinite;
    std::optional<DType> dtype;
    /// Set if it has operators of its own: its place among those that have.
    std::optional<int> order;
    /// Some value stopped being finite in it, harmlessly or not.
    bool hasBirth = false;
    /// Between its weights in two files.
    double weightError = 0;
};

/// In a swap it is set against the same operator in float32, on the same arguments.
struct InspectedOperator {
    std::string name;
    CodeLine line;
    /// Its numbers and flags, as Python prints them.
    std::string settings;
    DType dtype = DType::Unknown;
    double error = 0;
    /// In float32.
    double largest = 0;
    std::int64_t elements = 0;
    /// Where float32 has none.
    std::int64_t infinities = 0;
    std::int64_t nans = 0;
    /// Results that are not finite in float32 either, although its arguments are.
    std::int64_t undefined = 0;
    /// Zeros where float32 has none.
    std::int64_t flushed = 0;
    /// The place of an earlier operator whose flushed values it reads.
    std::optional<std::size_t> readsFlushed;
    bool readsInfiniteWeight = false;
};

struct ValueAnswer {
    std::vector<OutputValues> outputs;
    /// The candidate's number of outputs, and the reference's.
    std::vector<std::int64_t> outputCounts;
    /// In the order of their first outputs.
    std::vector<SurveyedLayer> layers;
    std::vector<InspectedOperator> operators;
    std::vector<InspectedOperator> referenceOperators;
    /// Set if the reference's own output is not finite.
    std::optional<Birth> referenceBirth;
    /// The exact layers whose results do not fit in 16 bits, and the others that could then run only in float32.
    std::vector<std::string> wide;
    std::vector<std::string> forced;
    /// What a live model calls the exact layers, where that is not their path.
    std::map<std::string, std::string> liveNames;
    bool isRandom = false;
    bool isLive = false;
};

} // namespace layerscope
