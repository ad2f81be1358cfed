#include "core/engine/tasks/worker.h"

#include "core/base/error.h"
#include "core/engine/runtime/devices.h"
#include "core/engine/runtime/operator_library.h"
#include "core/engine/runtime/task_failure.h"
#include "core/engine/tasks/channel.h"
#include "core/engine/tasks/dry_run.h"
#include "core/engine/tasks/forecast.h"
#include "core/engine/tasks/profile.h"
#include "core/engine/tasks/train.h"

namespace layerscope {

namespace {

Greeting workerGreeting() {
    Greeting greeting{.program = "worker", .capabilities = {Request().capability()}};
    for (const Task& task : {Task(ProfileTask()), Task(CountTask()), Task(TrainTask()), Task(ForecastTask())})
        greeting.capabilities.emplace_back(taskName(task));
    return greeting;
}

std::optional<Plan> receivePlan() {
    sendMessage(Ready{});
    const auto line = receiveLine();
    return line ? std::optional(decodePlan(*line)) : std::nullopt;
}

void pauseForOthers() {
    sendMessage(Pause{});
    receiveLine();
}

/// Carries out whichever task it is called with.
struct TaskRunner {
    const std::string& file;
    const RunSettings& settings;
    bool takesTurns;

    void operator()(const ProfileTask& task) const {
        profile(file, settings, task, sendMessage, takesTurns ? pauseForOthers : std::function<void()>());
    }
    void operator()(const CountTask& /*task*/) const { dryRun(file, settings, sendMessage); }
    void operator()(const TrainTask& task) const { train(file, settings, task, sendMessage); }
    void operator()(const ForecastTask& /*task*/) const { forecast(file, settings, sendMessage, receivePlan); }
    void operator()(const VerifyTask& /*task*/) const { throw Error("Only the Python engine checks values."); }
    void operator()(const TuneTask& /*task*/) const { throw Error("Only the Python engine tunes."); }
};

} // namespace

int serveRequest() {
    openChannel(workerGreeting());
    try {
        const Request request = decodeRequest(receiveLine().value_or(""));
        loadLibraries(request.libraries);
        if (request.settings) {
            blockFileOperators();
            std::visit(TaskRunner{request.file, *request.settings, request.takesTurns}, request.settings->task);
        } else {
            sendMessage(listDevices());
        }
        sendMessage(Done{});
        return 0;
    } catch (const std::exception&) {
        sendMessage(currentFailure());
        return 1;
    }
}

} // namespace layerscope
