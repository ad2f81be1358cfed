// What the collector writes of a script, one line each. docs/recording.md has their form in the file.
#pragma once

#include "core/model/layers/live_model.h"
#include "core/model/recording/recording.h"
#include "core/model/recording/script.h"

#include <variant>

namespace layerscope::collected {

/// Raise it for a change that an older reader would misread. A new key or kind of line is none.
constexpr int formatVersion = 1;

/// The command starts. It is the first line, and comes again where a later command has appended to the file.
struct Launch {
    std::vector<std::string> command;
    std::string folder;
    std::string host;
    std::int64_t pid = 0;
    std::string date;
};

/// The command has ended. Only `layerscope-cli record` is there to say so.
struct Exit {
    int status = 0;
    /// 0 unless a signal ended it.
    int signal = 0;
};

/// A process has imported torch, or has since come to know more of itself.
struct About {
    std::string host;
    std::int64_t pid = 0;
    std::string torchVersion;
    int threads = 1;
    std::optional<int> rank;
    std::vector<Device> devices;
    /// Whether its phases are timed on the accelerator's clock.
    bool deviceClock = false;
    std::vector<std::string> optimizers;
    bool watchesValues = false;
};

/// The time up to an optimizer's step, or up to the next batch.
struct Iteration {
    /// Counted in each process.
    std::int64_t number = 0;
    bool sampled = false;
    /// The device's times and the loss follow in a Late.
    bool awaitsDevice = false;
    /// The script has marked the end of an epoch here.
    bool endsEpoch = false;
    /// Its optimizer has taken over from another, so it is no second one in the same step.
    bool startsStep = false;
    /// It ends with a call of the model that no training has come before. That call's result may have an autograd
    /// graph, and it may be the first pass of generate().
    bool infers = false;
    bool keepsGraph = false;
    bool isFirstPass = false;
    /// The pass over a loader that was last fetched from; 0 for none.
    std::int64_t pass = 0;
    /// The times that the loader was asked, and those that it gave a batch.
    std::int64_t fetches = 0;
    std::int64_t batches = 0;
    std::int64_t samples = 0;
    std::int64_t elements = 0;
    std::int64_t backwards = 0;
    /// The one whose step ended it, by its place in About::optimizers.
    std::optional<std::size_t> optimizer;
    TimeSplit seconds;
    std::optional<double> loss;
    /// For each of About::devices.
    std::vector<MemoryReading> memory;

    bool trains() const { return backwards > 0 || optimizer; }
};

struct Late {
    std::int64_t iteration = 0;
    TimeSplit seconds;
    std::optional<double> loss;
};

/// One step under PyTorch's profiler.
struct Sample {
    /// Only the detailed sample has these four. The operator log is a message of the protocol, as are the timings.
    std::optional<LiveModel> model;
    std::shared_ptr<const PackedPart> operatorLog;
    MixedPrecision mixedPrecision = MixedPrecision::Off;
    /// The samples in the model's input; 0 if unknown.
    int batch = 0;
    /// Under DataParallel that is one replica's, and this is of all together.
    int wholeBatch = 0;
    /// Of all timed samples so far; of the detailed one until there is any.
    std::shared_ptr<const PackedPart> timings;
    /// Whether those are the times of kernels on a GPU, rather than of operators on the host.
    bool kernelTimes = false;
    std::vector<HostWait> waits;
    int loaderWorkers = 0;
    /// Only a forecast has it. It is a message of the protocol too.
    std::shared_ptr<const PackedPart> scriptSteps;
};

/// The model that a script has called without training it.
struct InferenceModel : LiveModel {};

/// How far a script had come on the simulated GPU when it ended, or ran out of time.
struct Reached {
    CodeLine line;
    std::int64_t gpuBytes = 0;
    bool hasCalledModel = false;
    bool timedOut = false;
};

/// What one line stored or made during a probe, and was still there two steps later.
struct Kept {
    CodeLine line;
    bool betweenEpochs = false;
    /// In how many of the probe's steps it did so.
    std::int64_t steps = 0;
    std::int64_t bytes = 0;
    std::int64_t graphNodes = 0;
    std::string device;
    /// The first and the last of those steps; 0 if unknown.
    std::int64_t firstStep = 0;
    std::int64_t lastStep = 0;
    /// For one that is not at even distances: what its container has grown by since an earlier probe, in so many steps.
    std::int64_t earlierBytes = 0;
    std::int64_t earlierSteps = 0;
    Holder holder;
};

/// A few steps, or the time between two epochs, in which the script was followed line by line.
struct Probe {
    std::int64_t steps = 0;
    bool partial = false;
    std::vector<Kept> kept;
    /// 0 if unknown.
    std::int64_t firstStep = 0;
};

/// What a probe saw this line keep has since been freed.
struct Released {
    CodeLine line;
    /// How long it had stayed, and whether an epoch had just ended.
    std::int64_t steps = 0;
    bool withEpoch = false;
};

/// A line in a stack, with the names of the functions that it calls.
struct StackLine {
    CodeLine line;
    std::vector<std::string> calls;
};

struct Stack {
    /// The user's, from the training loop inwards.
    std::vector<StackLine> lines;
    /// Set where a package runs the loop: its function that the time is in.
    std::string function;
    bool inLoader = false;
    double seconds = 0;
};

/// What the samples of the training thread's stack have seen so far, after the first step.
struct Stacks {
    std::int64_t steps = 0;
    /// Of all samples, and of those in which the model's operators were formatting a traceback.
    double seconds = 0;
    double tracebackSeconds = 0;
    /// The longest of those outside the model.
    std::vector<Stack> stacks;
};

/// The host's memory after a step.
struct HostMemory {
    std::int64_t step = 0;
    std::int64_t processBytes = -1;
    /// The pid of the loader's first worker, which tells one set of them from the next; 0 if they were not read.
    std::int64_t firstWorker = 0;
    int workers = 0;
    /// Their own, without what they share with the script.
    std::int64_t workerBytes = 0;
    /// What malloc has handed out, and what it keeps free; -1 if they were not read.
    std::int64_t heapBytes = -1;
    std::int64_t freeHeapBytes = -1;
};

/// The one that feeds the steps.
struct Loader {
    CodeLine line;
    int workers = 0;
    bool persistent = false;
    /// Its dataset's longest Python container, or with no items one that it adds to, and the line that does so.
    std::string holder;
    std::int64_t items = 0;
    CodeLine used;
};

/// Something that the script does all the time, such as "anomaly" for anomaly detection, or "retain_graph".
struct Habit {
    std::string kind;
    CodeLine line;
};

/// What torch.compile has done.
struct Compile {
    /// "first", "resumed" after a graph break, "again", "limit" where it has given up, or "break".
    std::string kind;
    CodeLine line;
    std::string function;
    CodeLine defined;
    std::string reason;
    double seconds = 0;
};

/// The same error may be described again, when more is known.
struct OutOfMemory {
    /// As the loader counts them; 0 without one.
    std::int64_t samples = 0;
    MemoryFailure failure;
};

/// Of the update that an iteration has ended with. An ordinary one has no such line, unless its norms are due.
struct Values {
    std::int64_t iteration = 0;
    /// Each has NaN or infinity in it.
    bool badInput = false;
    bool badLoss = false;
    bool badGradients = false;
    bool badWeights = false;
    /// The first layer with such weights.
    std::optional<std::string> layer;
    /// The weights were read before the update, and so are the last step's.
    bool beforeUpdate = false;
    /// GradScaler has left it out, at this scale.
    bool skipped = false;
    std::optional<double> scale;
    std::optional<Birth> inputBirth;
    std::optional<Birth> forwardBirth;
    std::optional<Birth> backwardBirth;
    std::optional<Birth> optimizerBirth;
    std::vector<std::optional<double>> gradients;
    std::vector<std::optional<double>> weights;
    /// These three come only when they have changed. The two lists have places in `layers`.
    std::vector<std::string> layers;
    std::optional<std::vector<std::size_t>> withoutGradient;
    std::optional<std::vector<std::size_t>> notOptimized;
};

/// Something that the collector could not do.
struct Note {
    std::string text;
};

/// Recording is off in this process.
struct Fault {
    std::string text;
};

/// The process, or its `with` block, is ending.
struct End {
    /// The exception that ends it; "" for none.
    std::string error;
};

using Event = std::variant<Launch, Exit, About, LiveModel, Iteration, Late, Sample, Probe, Released, OutOfMemory, Note,
                           Fault, End, InferenceModel, Reached, Values, Stacks, HostMemory, Loader, Habit, Compile>;

constexpr auto namesOf(const Event& /*event*/) {
    return std::to_array<EnumName>(
        {{"launch"},  {"exit"},     {"about"},         {"model"}, {"lap"},    {"late"},  {"sample"},
         {"probe"},   {"released"}, {"out_of_memory"}, {"note"},  {"fault"},  {"end"},   {"inference_model"},
         {"reached"}, {"values"},   {"stacks"},        {"host"},  {"loader"}, {"habit"}, {"compile"}});
}

} // namespace layerscope::collected
