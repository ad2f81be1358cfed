// An immutable result, in independent sections. Whoever shows a run asks for the section that they need.
#pragma once

#include "core/model/forecast.h"
#include "core/model/recording/profiler_trace.h"
#include "core/model/recording/recording.h"
#include "core/model/recording/script.h"
#include "core/model/recording/snapshot.h"
#include "core/model/settings/run_settings.h"
#include "core/model/tuning.h"

#include <memory>

namespace layerscope {

/// Figures that come from the file's index.
struct Sizes {
    std::int64_t params = 0;
    std::int64_t buffers = 0;
    std::int64_t weightBytes = 0;
    /// Of the parameters.
    std::int64_t pruned = 0;

    Sizes& operator+=(const Sizes& other) {
        params += other.params;
        buffers += other.buffers;
        weightBytes += other.weightBytes;
        pruned += other.pruned;
        return *this;
    }
};

/// What a layer costs in the backward pass of a training step.
struct BackwardCosts {
    std::int64_t macs = 0;
    std::int64_t flops = 0;
    /// What the forward pass saves for the backward pass. A tensor that several layers need is charged to the first.
    std::optional<std::int64_t> savedBytes;
    std::optional<Duration> time;
};

/// Of a whole trace, or of the range that its tables are limited to. Forward and backward together.
struct KernelTotals {
    std::int64_t count = 0;
    double milliseconds = 0;
};

/// One line of a table: a layer, or an operator. Whatever is unset is unknown.
struct Row {
    std::string path;
    std::string type;
    /// The row above it in its own table's tree, if any.
    RowIndex parent;
    int depth = 0;
    /// In Run::layers, the layer that it is about, if any.
    RowIndex layer;
    std::optional<std::int64_t> calls;
    /// Of the first call.
    std::vector<TensorSpec> inputs;
    std::vector<TensorSpec> outputs;
    std::optional<Sizes> sizes;
    std::optional<Costs> costs;
    /// Where most of its FLOPs go.
    Family family = Family::Other;
    std::optional<Duration> time;
    /// Without its children.
    std::optional<double> selfMilliseconds;
    /// Of the whole model's time.
    std::optional<double> timePercent;
    std::optional<BackwardCosts> backward;
    /// How an operator's figures are counted.
    std::string formula;
    std::optional<KernelTotals> kernels;
    std::optional<Bound> bound;
    /// Its FLOPs a second in the forward pass, as a share of the card's peak.
    std::optional<double> peakPercent;
    /// For a layer that ran: how many calls of layers began before its first, or before that of its first child.
    std::optional<std::int64_t> runOrder;
    std::optional<LayerValues> values;
};

/// In tree order: each row is followed by its descendants.
using RowTree = IndexedList<RowIndex, Row>;

enum class Origin { Measured, Log, Dry, Forecast, Trace, Snapshot, Recorded };

constexpr auto namesOf(Origin /*origin*/) {
    return std::to_array<EnumName>(
        {{"measured"}, {"log"}, {"dry"}, {"forecast"}, {"trace"}, {"snapshot"}, {"recorded"}});
}

/// What a run is. Whatever differs by kind is looked up by this, and never guessed from the sections that are set.
enum class RunKind {
    /// Only the file's index has been read.
    Index,
    /// One pass, timed or only counted.
    Profile,
    Training,
    Forecast,
    Serving,
    Log,
    Trace,
    Snapshot,
    Script,
    /// A check of values, and nothing else.
    Values,
    Tuning
};

struct Execution {
    Conditions conditions;
    /// The time of a pass or of a training step. Unset until all timed repeats have ended.
    std::optional<Duration> latency;
    int warmup = 0;
    int repeat = 0;
    /// The times to copy all weights, and one batch, to the device. Unset on the CPU.
    std::optional<Duration> weightMove;
    std::optional<Duration> inputMove;
    LayerClock clock = LayerClock::Operators;
    /// The share of the processors that other programs used during the timed passes.
    std::optional<double> otherLoad;

    bool wasUnderLoad() const { return otherLoad > 0.25; }
};

/// The whole model at one batch size.
struct SweepPoint {
    std::int64_t batch = 0;
    Duration latency;
    std::int64_t peakBytes = 0;
};

/// The limits of the card that a run is on or for, at the run's precision.
struct Roof {
    std::string card;
    double flopsPerSecond = 0;
    double bytesPerSecond = 0;
};

struct SnapshotSection {
    /// Null in a saved run of one that was too large to keep.
    std::shared_ptr<const Snapshot> contents;
    std::int64_t peakRequestedBytes = 0;
    std::int64_t peakReservedBytes = 0;
};

/// What identifies a run, apart from its figures.
struct RunLabel {
    /// The same for every stage and every copy of one run; "" for what was only read from a file's index.
    std::string id;
    /// The user's; "" for none.
    std::string name;
    /// When it started, in ISO 8601 and UTC.
    std::string date;
    /// Tells it from earlier runs of its model that have the same name.
    int number = 1;
};

struct Run {
    RunLabel label;
    /// What its figures are of: a model's file or folder, a log, a trace, a snapshot or a script's recording.
    std::string file;
    /// Unset if only the file's index was read.
    std::optional<Origin> origin;
    /// What was asked for. The execution's conditions say what was actually used.
    RunSettings settings;
    /// What to know before trusting its figures.
    Notices notices;

    // Each of the sections below may be unset or empty.

    /// Null for a log, a trace and a snapshot, and for a script until it trains.
    std::shared_ptr<const Model> model;
    /// Set if the model ran.
    std::optional<Execution> execution;
    /// The tree, where a parent includes its children. The first row is the whole model.
    RowTree layers;
    /// Each layer that has weights or operators of its own, without its children, so that the rows add up.
    RowTree flatLayers;
    /// Each kind of operator, and under it the layers that call it.
    RowTree operators;
    /// Each kind of operator, and under it the GPU kernels that it launches.
    RowTree kernels;
    /// Memory over epochs, steps or time.
    std::optional<MemoryHistory> history;
    /// One step, operator by operator.
    std::vector<StepMoment> step;
    /// In order of batch size.
    std::vector<SweepPoint> sweep;
    std::optional<Forecast> forecast;
    /// Set for a run with times, on a card whose datasheet is known.
    std::optional<Roof> roof;
    /// For a mixture of experts: the parameters that work on one token.
    std::optional<std::int64_t> activeParams;
    /// What the sections above were made from.
    PackedRecording recording;
    /// Set for a trace of torch.profiler.
    std::optional<TraceSummary> trace;
    /// A trace that has just been read has the first, and a saved one the second unless it was too long.
    std::shared_ptr<const Timeline> timeline;
    std::shared_ptr<const PackedPart> packedTimeline;
    /// Set if the tables are limited to this part of the timeline.
    std::optional<TimeRange> range;
    std::optional<SnapshotSection> snapshot;

    /// Set for the recording of a user's script.
    std::optional<Script> script;
    /// The lines of that recording, for its other ranks, runs and steps. Empty if they were too many to keep.
    PackedRecording scriptLines;
    /// A timed run may have this too, from a check with the same settings.
    std::optional<ValueCheck> values;
    std::optional<Tuning> tuning;

    /// From its origin and its task.
    RunKind kind() const;
    /// The name of its script or its model.
    std::string subject() const {
        return script             ? script->title()
               : scriptForecast() ? Script{.command = scriptForecast()->loop.command}.title()
                                  : modelName(file);
    }
    /// Null unless it is the forecast of a script.
    const ScriptForecast* scriptForecast() const { return forecast && forecast->script ? &*forecast->script : nullptr; }
    /// The user's name for it, or else that.
    std::string name() const { return label.name.empty() ? subject() : label.name; }
    bool runnable() const { return model && model->runnable(); }
    std::optional<Duration> latency() const { return execution ? execution->latency : std::nullopt; }
    bool usesBFloat16() const;
    /// Whether its times are those of GPU kernels, without the gaps between them, rather than wall time.
    bool hasKernelTimes() const { return trace && trace->kernels > 0; }
    bool hasBackward() const { return training() || (!layers.empty() && layers[topRow].backward); }
    /// Its latency; for a trace, the time of its whole tree, forward and backward.
    std::optional<Duration> passTime() const;
    /// Its row in `layers`, if it has one.
    RowIndex layerAt(std::string_view path) const;
    /// Of its forecast, its snapshot, its epochs, or else its pass.
    std::optional<std::int64_t> peakBytes() const;
    /// Null unless its steps had a backward pass.
    const TrainingSetup* training() const {
        return execution && execution->conditions.training ? &*execution->conditions.training : nullptr;
    }
    /// Unset unless the run is a forecast for a chosen card.
    std::optional<Card> card() const {
        return settings.as<ForecastTask>() ? settings.as<ForecastTask>()->card : std::nullopt;
    }
};

using Runs = std::vector<std::shared_ptr<const Run>>;

std::shared_ptr<const Run> renamed(Run run, std::string name);

} // namespace layerscope
