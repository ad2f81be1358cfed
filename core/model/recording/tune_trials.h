// What the Python engine is asked in a tuning, and the numbers that it answers with.
#pragma once

#include "core/model/recording/operator_log.h"
#include "core/model/recording/value_trials.h"

namespace layerscope {

struct TuneTrial {
    enum class Kind {
        /// The model that `code` makes, in turns with the unchanged one, and its outputs against that one's.
        Timed,
        /// The same two, layer by layer.
        Layers,
        /// The changed one at each of `batches`, for as long as there is time.
        Sizes,
        /// One pass of a check of values, whose candidate the last three fields describe.
        Values,
    };

    Kind kind = Kind::Timed;
    std::string code;
    /// How long to go on timing, and when its process is ended.
    double timingSeconds = 0;
    double mostSeconds = 0;
    /// It is for the process of the trial before it. Any other gets a new one.
    bool goesOn = false;
    std::vector<std::int64_t> batches;
    ValueTrial values;
    std::optional<DType> precision;
    MixedPrecision autocast = MixedPrecision::Off;
    Quantization quantization = Quantization::None;
};

constexpr auto namesOf(TuneTrial::Kind /*kind*/) {
    return std::to_array<EnumName>({{"timed"}, {"layers"}, {"sizes"}, {"values"}});
}

/// What the model and the device offer.
struct TuneFacts {
    double passMilliseconds = 0;
    /// The calls of each operator in a pass.
    std::map<std::string, std::int64_t> operators;
    /// The nn.Linear modules of a live model.
    int linearLayers = 0;
    /// It is one of transformers', which can be told how to attend.
    bool choosesAttention = false;
    bool hasInt8 = false;
    /// "" if torch.compile has what it needs.
    std::string whyNoCompiler;
    /// What a live model calls its layers, where that is not their path.
    std::map<std::string, std::string> liveNames;
    /// Of one matrix product; unset if the device has none of that type.
    std::optional<double> float32Milliseconds;
    std::optional<double> float16Milliseconds;
    std::optional<double> bfloat16Milliseconds;
};

struct TuneAnswer {
    /// The seconds since the engine started.
    double clock = 0;
    /// Only in the first, which nothing has asked for.
    TuneFacts facts;
    /// "" if the trial came to its end.
    std::string failure;
    bool isLate = false;
    /// One of each for every turn.
    std::vector<double> baselineMilliseconds;
    std::vector<double> latencyMilliseconds;
    double setupSeconds = 0;
    ValueAnswer values;
    /// By path, without the children.
    std::map<std::string, double> layersBefore;
    std::map<std::string, double> layersAfter;
    std::vector<BatchTimings> batches;
};

} // namespace layerscope
