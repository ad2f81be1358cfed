// What a run says of a user's own training script: its steps and epochs, its ranks, and what was found in it.
#pragma once

#include "core/base/notice.h"
#include "core/model/devices/device.h"
#include "core/model/devices/duration.h"

#include <array>
#include <optional>

namespace layerscope {

/// What a script's time went on. On an accelerator these are times on the device's clock.
struct TimeSplit {
    double data = 0;
    /// From the batch to the backward pass, so with the loss.
    double forward = 0;
    double backward = 0;
    double optimizer = 0;
    /// Logging, schedulers and the like. In a validation pass, the model too.
    double other = 0;

    double total() const { return data + forward + backward + optimizer + other; }
    TimeSplit& operator+=(const TimeSplit& more);
};

struct StepPart {
    std::string_view key;
    std::string_view title;
    double TimeSplit::*seconds;
};

constexpr auto stepParts = std::to_array<StepPart>({{"data_wait", "Data wait", &TimeSplit::data},
                                                    {"forward", "Forward", &TimeSplit::forward},
                                                    {"backward", "Backward", &TimeSplit::backward},
                                                    {"optimizer", "Optimizer", &TimeSplit::optimizer},
                                                    {"other", "Other", &TimeSplit::other}});

/// Of one device; of the process, on a CPU. Whatever is unset is unknown.
struct MemoryReading {
    std::optional<std::int64_t> peakAllocated;
    std::optional<std::int64_t> peakReserved;
    /// At the end.
    std::optional<std::int64_t> held;
};

/// A step, several steps in a row, an epoch or a validation pass. Its figures are sums, but for memory.
struct Period {
    /// Its first step or its epoch, from 1. For a validation pass, the epoch that it follows or interrupts.
    std::int64_t number = 0;
    std::int64_t steps = 0;
    std::int64_t batches = 0;
    std::int64_t samples = 0;
    /// Of its largest batch.
    std::int64_t elements = 0;
    TimeSplit seconds;
    /// For each optimizer, all that backward() was called on.
    std::vector<double> losses;
    /// The steps whose loss is among those. After a kill, an accelerator has not answered for the last.
    std::int64_t stepsWithLoss = 0;
    /// For each device.
    std::vector<MemoryReading> memory;
    /// The collector followed some of it closely, which slowed it.
    bool sampled = false;

    /// `later` comes after it in time.
    Period& operator+=(const Period& later);
    /// Each figure from the device on which it is highest.
    MemoryReading fullest() const;
    /// Of a step, over all its optimizers.
    std::optional<double> meanLoss() const;
    std::optional<double> samplesPerSecond() const;
    /// One step's share of some of its time.
    double millisecondsInStep(double someSeconds) const;
};

/// A process that trained.
struct ScriptRank {
    /// Unset outside torch.distributed.
    std::optional<int> rank;
    std::string host;
    std::int64_t pid = 0;
    std::vector<Device> devices;
    Period whole;
    /// Its ordinary steps: without the first and the sampled ones, unless it has no others.
    Period steady;
};

/// A line of the user's code.
struct CodeLine {
    std::string file;
    int number = 0;

    auto operator<=>(const CodeLine&) const = default;
};

/// What stays. Copies are a tensor that is made anew and larger in each step, as by torch.cat.
enum class Keeps { Tensors, Models, Objects, Copies };

constexpr auto namesOf(Keeps /*keeps*/) {
    return std::to_array<EnumName>({{"tensors"}, {"models"}, {"objects"}, {"copies"}});
}

/// What keeps memory from being freed.
struct Holder {
    /// As the script spells it; "" if it is not known.
    std::string name;
    /// "list", "dict", "set", "deque", "hooks", "lru_cache", "buffer", "attribute" or "variable".
    std::string kind;
    Keeps keeps = Keeps::Tensors;
    /// The class of the models or the objects.
    std::string item;
    /// Where most of it comes from, if that is not the line to change.
    CodeLine made;
};

struct Leak {
    /// The one to change.
    CodeLine line;
    double bytesPerStep = 0;
    /// Of autograd graphs that stay. Their own memory is on the host, and is not in the bytes.
    double graphNodesPerStep = 0;
    /// "" if only a graph stays.
    std::string device;
    /// It happens once between two epochs, and is spread over an epoch's steps.
    bool betweenEpochs = false;
    /// Not all of that time was watched.
    bool atLeast = false;
    Holder holder;
    /// A graph that is dropped now and then grows for about so many steps; 0 if it stays for good.
    std::int64_t freedAfterSteps = 0;
};

/// The line and the cost of one of a script's notices. Those of one code are in the order of their notices.
struct ScriptCause {
    NoticeCode code = NoticeCode::Other;
    CodeLine line;
    /// Over the whole run, where that is known.
    std::optional<double> seconds;
    std::optional<std::int64_t> bytes;
    /// It costs too little to be called a problem.
    bool isMinor = false;
};

/// A line that makes the host wait for the device. The figures are of one step.
struct HostWait {
    CodeLine line;
    std::string operatorName;
    double calls = 0;
    double milliseconds = 0;
};

/// The moment at which memory ran out. A negative number is unknown.
struct MemoryFailure {
    /// "data", "forward", "backward" or "optimizer".
    std::string phase;
    /// In the backward pass it is the nearest layer with weights.
    std::optional<std::string> layer;
    CodeLine line;
    Device device;
    /// From 1.
    std::int64_t step = 0;
    /// The script caught the error and trained on.
    bool survived = false;
    /// The samples and the elements of the batch; 0 where unknown.
    std::int64_t batch = 0;
    std::int64_t elements = 0;
    std::vector<std::string> optimizers;
    std::int64_t requestedBytes = 0;
    std::int64_t heldBytes = -1;
    std::int64_t reservedBytes = -1;
    std::int64_t freeBytes = -1;
    /// Of the weights that get a gradient.
    std::int64_t trainableBytes = 0;
    // What held the memory
    std::int64_t weightBytes = 0;
    std::int64_t gradientBytes = 0;
    std::int64_t optimizerBytes = 0;
    std::int64_t savedBytes = 0;
    std::int64_t otherTensorBytes = 0;
    bool inValidation = false;
};

/// The operator that has made a NaN or an infinity of finite values.
struct Birth {
    /// Unset outside the model's layers.
    std::optional<std::string> layer;
    /// "" if it is not known.
    std::string operatorName;
    CodeLine line;
    bool isNaN = true;
    /// It was given a NaN, which no operator was seen to make. Data is a tensor without a gradient.
    bool wasGiven = false;
    bool isData = false;
    /// In a script: the name of a ScriptPhase.
    std::string phase;
};

enum class ScriptPhase { Input, Forward, Backward, Optimizer };

constexpr auto namesOf(ScriptPhase /*phase*/) {
    return std::to_array<EnumName>({{"input"}, {"forward"}, {"backward"}, {"optimizer"}});
}

/// Where a script's values stopped being finite.
struct NotFinite {
    /// From 1.
    std::int64_t step = 0;
    ScriptPhase phase = ScriptPhase::Forward;
    Birth birth;
    /// Set if GradScaler has kept it from the weights, by skipping steps until its scale was this low.
    std::optional<double> collapsedTo;
};

/// The L2 norms of each layer's own parameters, after one step. A layer has no gradient if none has reached it.
struct NormRow {
    std::int64_t step = 0;
    std::vector<std::optional<double>> gradients;
    std::vector<std::optional<double>> weights;
};

struct Norms {
    /// The paths of those with weights to train, in the order of the tree.
    std::vector<std::string> layers;
    /// Each of the first steps, and then fewer and fewer.
    std::vector<NormRow> rows;
    std::vector<std::string> withoutGradient;
    std::vector<std::string> notOptimized;
};

/// Of a script that calls its model and does not train it.
struct Inference {
    /// Of one call. For generate() these three are of the later passes.
    std::optional<Duration> latency;
    double p90Milliseconds = 0;
    double p99Milliseconds = 0;
    /// Its results have autograd graphs.
    bool keepsGraph = false;
    /// Set only for generate().
    std::optional<Duration> firstPass;
};

enum class ScriptState {
    Ended,
    Running,
    /// It has not said that it ended, and ran on another machine or was saved meanwhile.
    Unknown,
};

constexpr auto namesOf(ScriptState /*state*/) {
    return std::to_array<EnumName>({{"ended"}, {"running"}, {"unknown"}});
}

struct Script {
    /// Empty for a `with` block.
    std::vector<std::string> command;
    std::string folder;
    /// Of the process that started it, which holds the recording.
    std::int64_t pid = 0;
    ScriptState state = ScriptState::Ended;
    /// As a shell gives it: 128 and the number, for a signal.
    std::optional<int> exitStatus;
    std::vector<ScriptRank> ranks;
    /// In `ranks`: the one whose steps, layers and loss are shown, and the one that the others wait for.
    std::size_t shownRank = 0;
    std::optional<std::size_t> slowestRank;
    /// The runs in its recording, and which of them this is, from 1.
    int runs = 1;
    int shownRun = 1;
    /// The classes of the shown rank's optimizers.
    std::vector<std::string> optimizers;
    /// Where there are very many steps, each period has several.
    std::vector<Period> steps;
    /// Under torch.distributed their memory is the fullest rank's, and their samples are those of all.
    std::vector<Period> epochs;
    std::vector<Period> validations;
    /// The largest first.
    std::vector<Leak> leaks;
    std::vector<HostWait> waits;
    std::optional<MemoryFailure> outOfMemory;
    /// Set if its steps are calls of its model.
    std::optional<Inference> inference;
    /// The samples in the sampled step's batch, and the workers of its loader; 0 if unknown.
    int sampledBatch = 0;
    int loaderWorkers = 0;
    /// Of whichever rank had one first.
    std::optional<NotFinite> firstNotFinite;
    Norms norms;
    /// It was recorded with every operator's result looked at.
    bool watchesValues = false;
    std::vector<ScriptCause> causes;

    /// Null if nothing has trained.
    const ScriptRank* shown() const { return shownRank < ranks.size() ? &ranks[shownRank] : nullptr; }
    /// Whether a chart by epoch says more than one by step.
    bool hasEpochs() const { return epochs.size() > 1; }
    /// "train.py", "torchrun", or "notebook".
    std::string title() const;
    /// "rank 1", or else "process 2".
    std::string rankName(std::size_t place) const;
    /// A part as the user has given it, but with a rank tied to this run: "run 2, rank 1".
    std::string partName(const std::string& part) const;
};

/// "train.py:42".
std::string lineText(const CodeLine& line);

} // namespace layerscope
