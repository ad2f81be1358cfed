// What one execution of a model did: its operators with their layers and tensors, and how long they took.
#pragma once

#include "core/model/devices/device.h"
#include "core/model/devices/duration.h"
#include "core/model/layers/model.h"
#include "core/model/recording/memory.h"
#include "core/model/settings/run_settings.h"
#include "core/model/settings/training.h"

namespace layerscope {

/// How a tensor's elements lie in memory. In `Rows`, only those of its last dimension are next to each other.
enum class MemoryOrder { Contiguous, ChannelsLast, Rows, Transposed };

constexpr auto namesOf(MemoryOrder /*layout*/) {
    return std::to_array<EnumName>({{"contiguous"}, {"channels last"}, {"rows"}, {"transposed"}});
}

/// A tensor as an operator saw it.
struct TensorUse {
    TensorSpec spec;
    /// Equal for one value wherever it is used; an in-place result is a new value. 0 inside other operators.
    std::int64_t id = 0;
    /// Of the distinct elements, so a broadcast dimension counts once.
    std::int64_t bytes = 0;
    /// It is, or is a view of, a parameter, buffer or constant.
    bool weight = false;
    bool onHost = true;
    /// An output in memory of its own: neither a view nor an in-place result.
    bool fresh = false;
    /// Unset if it is contiguous, or not known.
    std::optional<MemoryOrder> layout;
    /// Set for a sparse tensor: how many values it stores, or -1 if that was not recorded.
    std::optional<std::int64_t> sparseValues;
};

/// An argument under its name in the operator's schema. Arguments that were None are left out.
struct Argument {
    std::string name;
    std::vector<TensorUse> tensors;
    /// Integers, booleans and reals, alone or from a list.
    std::vector<double> numbers;
};

/// What LibTorch declares about an operator.
struct OperatorTraits {
    /// It only calls other operators.
    bool composite = false;
    bool pointwise = false;
    bool view = false;
    bool inPlace = false;
    /// Set under vmap or grad. Its shapes lack the mapped sizes, which only the operators that it calls have.
    std::optional<bool> transformed;
};

struct Operation {
    /// With its namespace and without its overload: "aten::conv2d".
    std::string name;
    /// 0 if the model called it, 1 if such an operator did, and so on. Inner operators follow their caller.
    int depth = 0;
    /// In the backward pass, the call that it is the gradient of. None outside the model.
    CallIndex call = topCall;
    Phase phase = Phase::Forward;
    OperatorTraits traits;
    std::vector<Argument> arguments;
    std::vector<TensorUse> outputs;
    /// The most tensor memory in use on the device while it ran. At depth 0 only.
    std::int64_t peakBytes = 0;

    /// Null if there is no such argument.
    const Argument* argument(std::string_view argumentName) const;
};

/// One call of a layer.
struct LayerCall {
    std::string path;
    CallIndex caller;
};

/// A caller comes before its callees, and the first is the call of the whole model.
using Calls = IndexedList<CallIndex, LayerCall>;

/// The conditions of an execution, with every default filled in.
struct Conditions {
    Device device;
    DType precision = DType::Float32;
    /// Whether the weights were converted to that precision.
    bool converted = false;
    int threads = 1;
    Inputs inputs;
    InputSource inputSource = InputSource::File;
    std::string libTorchVersion;
    /// Set if each batch was split.
    std::optional<std::int64_t> microbatch;
    std::optional<TrainingSetup> training;
    /// Why a run that was to be on shapes alone had real values; else "".
    std::string realBecause;
    Engine engine = Engine::LibTorch;
    /// The host got no weights, and made up their values.
    bool shapesOnly = false;
    Quantization quantization = Quantization::None;
};

/// One block of the device's memory during a training step. Times count the operations at depth 0.
struct Lifetime {
    enum class Role { Other, Weight, Gradient, OptimizerState, Input };

    std::int64_t bytes = 0;
    Role role = Role::Other;
    std::int64_t born = 0;
    /// The first operation that starts after the block was freed; -1 if the block outlives the step.
    std::int64_t died = -1;
    /// The call that was running as it was freed, if any.
    CallIndex freedIn;
};

constexpr auto namesOf(Lifetime::Role /*role*/) {
    return std::to_array<EnumName>({{"other"}, {"weight"}, {"gradient"}, {"optimizer"}, {"input"}});
}

struct OperatorLog {
    Conditions conditions;
    Calls calls;
    std::vector<Operation> operations;
    std::vector<TensorUse> inputs;
    std::vector<TensorUse> outputs;
    /// Of a training step only.
    std::vector<Lifetime> lifetimes;
};

/// The time that one layer spent in one kind of operator, in each timed pass.
struct OperatorTimes {
    std::string layer;
    std::string name;
    std::vector<double> milliseconds;
    Phase phase = Phase::Forward;
};

struct TimedOperation {
    /// In the recorded operator log's calls; none outside the model.
    CallIndex call;
    std::string name;
    Phase phase = Phase::Forward;
    double milliseconds = 0;
};

/// What the time of an operator is.
enum class LayerClock {
    /// On the CPU its own, and on a device that between events.
    Operators,
    /// The sum of the kernels that it launched.
    Kernels,
    /// The host's, which waits for the device after each.
    Waiting,
};

constexpr auto namesOf(LayerClock /*clock*/) {
    return std::to_array<EnumName>({{"operators"}, {"kernels"}, {"waiting"}});
}

struct Timings {
    int warmup = 0;
    /// Of whole passes, or training steps, with no recording at all.
    std::vector<double> latencyMilliseconds;
    std::vector<OperatorTimes> operators;
    /// Of copies to the device, which are no part of the latency. Empty on the CPU.
    std::vector<double> weightMoveMilliseconds;
    std::vector<double> inputMoveMilliseconds;
    /// In order, for the timeline.
    std::vector<TimedOperation> lastPass;
    LayerClock clock = LayerClock::Operators;
    /// The share of the processors that other programs used meanwhile. Unset if the passes were too short to tell.
    std::optional<double> otherLoad;
};

/// One size of a batch-size sweep.
struct BatchTimings {
    std::int64_t batch = 0;
    std::vector<double> latencyMilliseconds;
    std::int64_t peakBytes = 0;
    /// Why this size did not run; "" if it did.
    std::string failure;
};

/// "aten::conv2d" gives "conv2d". The names of custom operators keep their namespace.
std::string shortOperatorName(std::string_view name);

/// The rows of the smallest embedding table that this pass reads by the positions of its tokens; 0 if there is none.
/// On shapes alone, nothing else would notice an index beyond it.
std::int64_t learntPositions(const OperatorLog& pass);

} // namespace layerscope
