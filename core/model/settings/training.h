// How a model is to be trained, and how it then was.
#pragma once

#include "core/base/names.h"
#include "core/model/tensors/dtype.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace layerscope {

/// The last two are only forecast.
enum class Optimizer { Sgd, Momentum, Adam, AdamW, FusedAdamW, AdamW8Bit };

constexpr auto namesOf(Optimizer /*optimizer*/) {
    return std::to_array<EnumName>({{"sgd", "SGD"},
                                    {"momentum", "Momentum"},
                                    {"adam", "Adam"},
                                    {"adamw", "AdamW"},
                                    {"adamwfused", "Fused AdamW"},
                                    {"adamw8bit", "8-bit AdamW"}});
}

/// Low-rank adapters beside linear layers, as peft makes them. All other weights are frozen.
struct Lora {
    int rank = 16;
    /// The ends of layers' paths, or "all-linear". Empty for the queries and values of attention.
    std::vector<std::string> targets;
    double dropout = 0;
    DType dtype = DType::Float32;

    bool operator==(const Lora&) const = default;
};

/// What each of several GPUs holds only its share of: nothing, the optimizer's state, the gradients too, or all.
enum class Sharding { Ddp, Zero1, Zero2, Fsdp };

constexpr auto namesOf(Sharding /*sharding*/) {
    return std::to_array<EnumName>({{"ddp", "DDP"}, {"zero1", "ZeRO 1"}, {"zero2", "ZeRO 2"}, {"fsdp", "FSDP"}});
}

enum class MixedPrecision { Off, BFloat16, Float16 };

constexpr auto namesOf(MixedPrecision /*mixed*/) {
    return std::to_array<EnumName>({{"off"}, {"bf16"}, {"fp16"}});
}

/// Its defaults are those of the window and of the command line.
struct TrainSettings {
    /// Enough to judge growth after a first one of warm-up.
    int epochs = 6;
    /// In each epoch.
    int steps = 5;
    Optimizer optimizer = Optimizer::Adam;
    MixedPrecision mixedPrecision = MixedPrecision::Off;
    /// Paths of layers or parameters that get no gradient.
    std::vector<std::string> frozen;
    /// Activation checkpointing: each block keeps only its input, and runs again in the backward pass.
    bool recompute = false;

    // These are only forecast.
    std::optional<Lora> lora;
    /// Batches whose gradients add up before each step.
    int accumulation = 1;
    int gpus = 1;
    Sharding sharding = Sharding::Ddp;

    bool operator==(const TrainSettings&) const = default;
};

/// Whether a graph does in training what its Python code would.
enum class TrainingMode {
    /// It is scripted, or was captured in training mode.
    Faithful,
    /// It was captured in eval mode, and its dropout and batch norm have been switched to training.
    Switched,
    /// The graph has no operator that shows which mode it was captured in.
    Unknown,
};

constexpr auto namesOf(TrainingMode /*mode*/) {
    return std::to_array<EnumName>({{"faithful"}, {"switched"}, {"unknown"}});
}

struct TrainingSetup {
    TrainSettings settings;
    TrainingMode mode = TrainingMode::Faithful;
    std::int64_t trainableParams = 0;
    /// In words: "seeded synthetic batches", or the file.
    std::string data;
    /// In words: "cross-entropy".
    std::string loss;
    /// A script's optimizers, which may be any and several: "adam + rmsprop". Else "".
    std::string ownOptimizer;
    /// Whether any part of the model ran again in the backward pass.
    bool recomputed = false;

    std::string optimizerName() const {
        return ownOptimizer.empty() ? std::string(nameOf(settings.optimizer)) : ownOptimizer;
    }
};

} // namespace layerscope
