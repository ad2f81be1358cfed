// What the user asks of a run: one task, and the settings that all tasks share.
#pragma once

#include "core/model/devices/card.h"
#include "core/model/settings/quantization.h"
#include "core/model/settings/training.h"
#include "core/model/tensors/input_spec.h"

#include <variant>

namespace layerscope {

/// Run on real values, and time it.
struct ProfileTask {
    /// Unset means as many passes as fit in a few seconds.
    std::optional<int> warmup;
    std::optional<int> repeat;
    /// Batch sizes at which to time the whole model as well, in rising order.
    std::vector<int> sweep;

    bool operator==(const ProfileTask&) const = default;
};

/// Count on shapes alone, and time nothing: a dry run.
struct CountTask {
    bool operator==(const CountTask&) const = default;
};

struct TrainTask {
    TrainSettings training;

    bool operator==(const TrainTask&) const = default;
};

/// A language model behind a server such as vLLM. The run's tokens are the context length, and its batch is the number
/// of sequences that are generated together.
struct ServeSettings {
    /// Unset means the model's precision.
    std::optional<DType> cacheType;
    /// The share of the card that the server may take.
    double memoryFraction = 0.9;
    /// With tensor parallelism.
    int gpus = 1;

    bool operator==(const ServeSettings&) const = default;
};

/// Forecast a GPU's memory and time.
struct ForecastTask {
    /// Unset for inference.
    std::optional<TrainSettings> training;
    /// Unset gives only the peaks.
    std::optional<Card> card;
    /// An allowance for what the driver and the CUDA context take outside PyTorch's allocator.
    std::int64_t contextBytes = std::int64_t{512} << 20;
    /// Each of these gets a row in a table.
    std::vector<Card> cards;
    /// Batch sizes at which to forecast the whole model's time as well, in rising order.
    std::vector<int> sweep;
    /// It stands for a run on that card, so it looks for no largest batch and tries no changes.
    bool standsForRun = false;
    /// Only without `training`.
    std::optional<ServeSettings> serving;

    bool operator==(const ForecastTask&) const = default;
};

/// Set the values of a candidate, which the other settings describe, against those of float32 on the CPU.
struct VerifyTask {
    /// The file of the candidate; "" if it is the same model.
    std::string other;
    bool compiled = false;
    /// Unset for the one that suits the candidate's precision.
    std::optional<double> tolerance;
    /// The input is a text of Layerscope's own, since the user has given none.
    bool usesSampleText = false;

    bool operator==(const VerifyTask&) const = default;
};

/// Try changes, and keep the fastest whose values hold.
struct TuneTask {
    /// The largest error of the output, against the unchanged model's. Unset for the usual one.
    std::optional<double> tolerance;
    /// For the whole of it.
    int seconds = 120;
    bool usesSampleText = false;

    bool operator==(const TuneTask&) const = default;
};

using Task = std::variant<ProfileTask, CountTask, TrainTask, ForecastTask, VerifyTask, TuneTask>;

constexpr auto namesOf(const Task& /*task*/) {
    return std::to_array<EnumName>({{"profile"}, {"count"}, {"train"}, {"forecast"}, {"verify"}, {"tune"}});
}

inline std::string_view taskName(const Task& task) {
    return namesOf(task).at(task.index()).key;
}

/// Auto is the worker, unless the device or the model needs Python.
enum class Engine { Auto, LibTorch, Python };

constexpr auto namesOf(Engine /*engine*/) {
    return std::to_array<EnumName>({{"auto", "Automatic"}, {"libtorch", "LibTorch"}, {"python", "Python"}});
}

struct RunSettings {
    Task task;
    /// Empty means the file's own inputs, or a guess.
    Inputs inputs;
    std::string device = "cpu";
    /// Unset means as saved.
    std::optional<DType> precision;
    /// Unset means LibTorch's default.
    std::optional<int> threads;
    /// Unset means the inputs' own first size.
    std::optional<int> batch;
    /// Unset means whole batches.
    std::optional<int> microbatch;
    /// The device's machine, as ssh knows it; "" for this one.
    std::string host;
    Engine engine = Engine::Auto;
    /// For a task that does not train. Training has its own.
    MixedPrecision autocast = MixedPrecision::Off;
    /// Matrix products in float32 may use TF32.
    bool tf32 = false;
    bool eagerAttention = false;
    /// The length of each input of tokens; unset for the inputs' own.
    std::optional<int> tokens;
    /// Of the frozen weights in a forecast, and of the linear layers in a check of values.
    Quantization quantization = Quantization::None;
    /// nf4's scales are quantized too.
    bool nestedScales = false;
    /// The model's own, while `quantization` is.
    QuantizationLayout quantizationLayout;

    /// Null if the task is of another kind.
    template <typename Kind>
    const Kind* as() const {
        return std::get_if<Kind>(&task);
    }

    /// The settings of a training task, or of a forecast of training; else unset.
    std::optional<TrainSettings> training() const;
    std::optional<ServeSettings> serving() const {
        return as<ForecastTask>() ? as<ForecastTask>()->serving : std::nullopt;
    }
    /// That of its training, or else `autocast`.
    MixedPrecision mixedPrecision() const;
    /// For a task that trains, `autocast` is another name for its mixed precision.
    void moveAutocastToTraining();
    bool onShapesAlone() const { return as<CountTask>() || as<ForecastTask>(); }
    /// Such a task is the Python engine's alone, and needs real inputs.
    bool judgesValues() const { return as<VerifyTask>() || as<TuneTask>(); }
    bool onOwnCpu() const { return device == "cpu" && host.empty(); }
    /// Whether it is a forecast for a card that has no bfloat16.
    bool cardLacksBFloat16() const;
    /// Whether the graph must take other batch sizes than its input's.
    bool resizesBatch() const;

    bool operator==(const RunSettings&) const = default;
};

/// Whether both are forecasts of the same work, so that one's recording serves the other.
bool differOnlyInCard(RunSettings one, RunSettings other);

} // namespace layerscope
