// A file that torch.profiler wrote: as it is read, and what a run says of it beside its tables.
#pragma once

#include "core/base/notice.h"
#include "core/model/devices/device.h"
#include "core/model/recording/timeline.h"

namespace layerscope {

/// One input of an operator, as far as the profiler noted it. It has neither a name nor, in older traces, a value.
struct TracedArgument {
    std::vector<TensorSpec> tensors;
    std::vector<double> numbers;
};

using TracedInputs = std::vector<TracedArgument>;

/// Its spans are linked, but have no layers or costs yet. Until then, an operator's `work` is an index in `inputs`.
struct ProfilerTrace {
    Timeline timeline;
    IndexedList<WorkIndex, TracedInputs> inputs;
    /// By number.
    std::vector<std::pair<int, Device>> devices;
    std::optional<int> rank;
    std::optional<int> worldSize;
    Notices notes;
};

/// Time that the GPU was idle while the CPU did one thing.
struct IdleCause {
    std::string what;
    double milliseconds = 0;
};

/// Where the time of one GPU goes. Each moment counts for the first part that applies, so they add up to the whole.
struct TimeShares {
    double computing = 0;
    double communication = 0;
    double copies = 0;
    double idle = 0;
    /// The largest first. They add up to `idle`.
    std::vector<IdleCause> idleCauses;

    double total() const { return computing + communication + copies + idle; }
};

/// One file of a folder of traces.
struct RankSummary {
    std::optional<int> rank;
    std::string file;
    std::int64_t kernels = 0;
    double kernelMilliseconds = 0;
    /// Of one step.
    TimeShares shares;
};

/// How the modules of a trace were matched to the layers of a model.
struct LayerMatch {
    /// The model's file.
    std::string model;
    /// For each layer of the timeline, its path in the run's tables.
    IndexedList<LayerIndex, std::string> paths;
};

struct TraceSummary {
    /// A GPU, or else the CPU.
    Device device;
    /// Of the profiler. 0 if it marked none.
    int steps = 0;
    /// What the times and counts of the tables are divided by, and what that makes them of: "a step".
    int passes = 1;
    std::string pass;
    /// Of a step, or of the whole trace if it has none. The profiler's own work is in it.
    double wallMilliseconds = 0;
    // These four are of the whole file.
    std::int64_t kernels = 0;
    double kernelMilliseconds = 0;
    /// The time in which any kernel ran.
    double busyMilliseconds = 0;
    /// How many were launched inside an operator.
    std::int64_t attributedKernels = 0;
    /// Of a step; unset without a GPU.
    std::optional<TimeShares> shares;
    /// The first input of its first module, and the type of most of its products, where it has shapes.
    std::optional<TensorSpec> input;
    std::optional<DType> precision;
    std::optional<int> rank;
    /// Empty unless it was opened as a folder.
    std::vector<RankSummary> ranks;
    std::optional<LayerMatch> match;
};

} // namespace layerscope
