// What the worker is asked and what it answers, each as one line of JSON.
#pragma once

#include "core/model/run_settings.h"
#include "core/model/trace.h"

#include <functional>
#include <variant>

namespace layerscope {

enum class Task { ListDevices, Run };

struct Request {
    Task task = Task::ListDevices;
    /// Shared libraries to load first: custom operators, or a device.
    std::vector<std::string> libraries;
    std::string file;
    RunSettings settings;
};

struct Progress {
    std::string stage;
    /// Both 0 for a stage with no steps.
    int step = 0;
    int steps = 0;
    std::optional<double> remainingSeconds;
};

enum class FailureKind {
    /// The message is complete as it stands.
    Explained,
    /// The model's own code, or an operator in it, raised the message.
    InModel,
    OutOfMemory,
    /// The worker is about to die of a signal. Only the layer is known.
    Signal,
};

struct Failure {
    FailureKind kind = FailureKind::Explained;
    std::string message;
    /// Where the model was, if it was running: a path, or in brackets a part of a training step, such as "(loss)".
    std::optional<std::string> layer;
    std::optional<Operation> operation;
    Inputs inputs;
    /// Counted from 1 within its epoch, if it was training.
    std::optional<int> step;
};

/// The last message of a task that succeeded.
struct Done {};

using Message =
    std::variant<Progress, DeviceList, Conditions, Epoch, Trace, Timings, BatchTimings, Forecast, Failure, Done>;

using Send = std::function<void(const Message&)>;

std::string encode(const Request& request);
std::string encode(const Message& message);
/// Both throw Error for a line that is not what they expect.
Request decodeRequest(std::string_view line);
Message decodeMessage(std::string_view line);

} // namespace layerscope
