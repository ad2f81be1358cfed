// What an engine is asked and what it answers, each as one line of JSON. docs/architecture.md shows a conversation.
#pragma once

#include "core/model/recording/recording.h"
#include "core/model/recording/tune_trials.h"
#include "core/model/settings/run_settings.h"
#include "core/protocol/helper_messages.h"

#include <functional>
#include <variant>

namespace layerscope {

/// Raise it for a change that the other side would misread. A new key, message or capability is none. Saved runs hold
/// the messages of their Recording, so those must stay readable in every later version.
constexpr int protocolVersion = 1;

/// The first line that an engine writes. Whatever comes before it, such as a shell's banner, is noise.
struct Greeting {
    int protocol = protocolVersion;
    /// "worker", "python" or "helper".
    std::string program;
    /// The requests that it can carry out: "devices", "build", "plain", or the name of a task.
    std::vector<std::string> capabilities;
};

/// The first line that the worker reads.
struct Request {
    /// Shared libraries to load first: custom operators, or a device.
    std::vector<std::string> libraries;
    std::string file;
    /// Unset to list the devices.
    std::optional<RunSettings> settings;
    /// It is to pause between its timed passes.
    bool takesTurns = false;

    /// What an engine must be able to do for it.
    std::string capability() const { return std::string(settings ? taskName(settings->task) : "devices"); }
};

struct Progress {
    std::string stage;
    /// Both 0 for a stage with no steps.
    int step = 0;
    int steps = 0;
    std::optional<double> remainingSeconds;
    /// For its turn, as in Slurm's queue. No engine sends this.
    bool isWaiting = false;
};

enum class FailureKind {
    /// The notice is complete as it stands.
    Explained,
    /// The model's own code, or an operator in it, raised the message.
    InModel,
    /// The same, because an index was out of range.
    BadIndex,
    /// The same, because it ran on shapes alone and needed values.
    NeedsValues,
    OutOfMemory,
    /// The worker is about to die of a signal. Only the layer is known.
    Signal,
    /// The card is in exclusive use by another process.
    Busy,
    /// PyTorch was not built for the card.
    NoKernels,
};

constexpr auto namesOf(FailureKind /*kind*/) {
    return std::to_array<EnumName>(
        {{"explained"}, {"model"}, {"index"}, {"values"}, {"memory"}, {"signal"}, {"busy"}, {"no kernels"}});
}

/// Where a model was when it failed.
struct Place {
    /// Unset outside the model's layers.
    std::optional<std::string> layer;
    /// Outside them, the forward phase is the loss.
    Phase phase = Phase::Forward;
};

struct Failure {
    FailureKind kind = FailureKind::Explained;
    Notice notice;
    /// Unset if the model was not running.
    std::optional<Place> place;
    std::optional<Operation> operation;
    Inputs inputs;
    /// Counted from 1 within its epoch, if it was training.
    std::optional<int> step;
    /// What the layer at `place` was called with, where that is known.
    std::vector<Shape> layerInputs;
    /// The trace that came before this is of the pass that failed.
    bool cutsTrace = false;

    bool isInModel() const {
        return kind == FailureKind::InModel || kind == FailureKind::BadIndex || kind == FailureKind::NeedsValues;
    }
};

/// The engine now reads a line. The worker, in a forecast, reads a Plan to simulate or the end of its input. The Python
/// engine reads what its inputs are to be, and in a check of values or a tuning then each trial.
struct Ready {};

/// The engine rests until it reads a line, so that another run can time some passes meanwhile.
struct Pause {};

/// The last message of a task that succeeded.
struct Done {};

using Message = std::variant<Progress, DeviceList, Conditions, Epoch, OperatorLog, Timings, BatchTimings, Simulation,
                             PlanLimits, Built, Ready, Pause, Failure, Done, ScriptSteps, ValueAnswer, TuneAnswer>;

constexpr auto namesOf(const Message& /*message*/) {
    return std::to_array<EnumName>({{"progress"},
                                    {"devices"},
                                    {"conditions"},
                                    {"epoch"},
                                    {"trace"},
                                    {"timings"},
                                    {"batch"},
                                    {"rehearsal"},
                                    {"limits"},
                                    {"built"},
                                    {"ready"},
                                    {"pause"},
                                    {"error"},
                                    {"done"},
                                    {"script"},
                                    {"values"},
                                    {"tuned"}});
}

using Send = std::function<void(const Message&)>;

/// Each with its line feed.
std::string encode(const Greeting& greeting);
std::string encode(const Request& request);
std::string encode(const Plan& plan);
/// Unset tells the engine that no more is to come.
std::string encode(const std::optional<ValueTrial>& trial);
std::string encode(const std::optional<TuneTrial>& trial);
std::string encode(const Message& message);

// These throw Error for a line that is not what they expect.
Request decodeRequest(std::string_view line);
Plan decodePlan(std::string_view line);
/// Unset for a kind of message that a later version has added.
std::optional<Message> decodeMessage(std::string_view line);

/// Unset for noise. The greeting need not start its line, since a banner may lack its line feed.
std::optional<Greeting> findGreeting(std::string_view line);

/// Whether it is a part of a Recording.
bool isRecorded(const Message& message);
/// Adds such a message, and passes over any other.
void addTo(Recording& recording, Message message);

} // namespace layerscope
