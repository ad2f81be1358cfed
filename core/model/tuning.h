// The changes that were tried to make a model faster, and the best of them.
#pragma once

#include "core/model/values.h"

#include <algorithm>

namespace layerscope {

/// In the order in which the written code applies them.
enum class Speeding {
    Threads,
    Tf32,
    FoldBatchNorm,
    FusedAttention,
    ChannelsLast,
    Int8,
    AutocastFloat16,
    AutocastBFloat16,
    Float16,
    BFloat16,
    Compile,
    CudaGraphs
};

constexpr auto namesOf(Speeding /*speeding*/) {
    return std::to_array<EnumName>({{"threads"},
                                    {"tf32", "TF32"},
                                    {"fold_batch_norm", "folded batch norm"},
                                    {"fused_attention", "fused attention"},
                                    {"channels_last"},
                                    {"int8"},
                                    {"autocast_float16", "float16 autocast"},
                                    {"autocast_bfloat16", "bfloat16 autocast"},
                                    {"float16", "float16 weights"},
                                    {"bfloat16", "bfloat16 weights"},
                                    {"compile", "torch.compile"},
                                    {"cuda_graphs", "CUDA graphs"}});
}

/// Changes that are made together.
struct Recipe {
    /// Sorted.
    std::vector<Speeding> changes;
    /// With Speeding::Threads.
    int threads = 0;
    /// The paths of the layers that a lower precision leaves in float32.
    std::vector<std::string> keep;

    bool has(Speeding change) const { return std::ranges::count(changes, change) > 0; }
};

/// "int8 but for 3 layers + channels_last".
std::string recipeText(const Recipe& recipe);

/// One row of the table. Its figures are unset if it was skipped or has failed.
struct TunedTrial {
    Recipe recipe;
    std::optional<Duration> latency;
    /// Of the unchanged model, in turns with this.
    std::optional<Duration> baseline;
    /// The median of the turns' ratios.
    std::optional<double> speedup;
    bool isBeyondNoise = false;
    std::optional<double> error;
    bool valuesHold = false;
    std::optional<Agreement> agreement;
    /// What it costs once: applying it, and the first call, which compiles.
    std::optional<double> setupSeconds;
    bool wasSkipped = false;
    /// Why it was skipped or has failed, or what else there is to say.
    std::string note;

    bool isAccepted() const { return isBeyondNoise && valuesHold; }
};

/// With its children.
struct LayerGain {
    std::string path;
    double millisecondsBefore = 0;
    double millisecondsAfter = 0;
};

struct TunedBatch {
    std::int64_t batch = 0;
    Duration latency;
};

/// The start of its code, by which a file that may be written again is known.
constexpr std::string_view tunedCodeMark = "# Written by Layerscope: ";

struct Tuning {
    double tolerance = 0;
    Evidence evidence = Evidence::Given;
    /// Of the unchanged model, by itself.
    double baselineMilliseconds = 0;
    std::vector<TunedTrial> trials;
    /// The fastest that is accepted; unset if nothing helps.
    std::optional<std::size_t> best;
    /// Python that defines optimize(model).
    std::string code;
    /// The two lists below are of this, since a compiled model has no layers and compiles for each size.
    Recipe detailed;
    std::vector<LayerGain> layers;
    std::vector<TunedBatch> batches;
    bool isFinished = false;

    const TunedTrial* bestTrial() const { return best && *best < trials.size() ? &trials[*best] : nullptr; }
};

} // namespace layerscope
