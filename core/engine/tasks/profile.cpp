#include "core/engine/tasks/profile.h"

#include "core/engine/measure/loaded_model.h"
#include "core/engine/measure/operator_timer.h"
#include "core/engine/measure/pacing.h"
#include "core/engine/runtime/memory_gauge.h"
#include "core/engine/runtime/task_failure.h"
#include "core/platform/machine.h"

#include <c10/core/GradMode.h>

namespace layerscope {
namespace {

/// Each sample is of a fresh batch from pageable host memory, as a data loader without pinning would give it.
void timeMoves(LoadedModel& loaded, Timings& timings) {
    constexpr int samples = 5;
    if (loaded.device().is_cpu())
        return;
    timings.weightMoveMilliseconds = {loaded.weightMoveMilliseconds()};
    for (int sample = 0; sample < samples; ++sample)
        timings.inputMoveMilliseconds.push_back(loaded.timeInputMove());
}

Timings timeLayers(LoadedModel& loaded, const ProfileTask& task, const Send& send, const std::function<void()>& pause) {
    Program& program = loaded.batchProgram();
    double passMilliseconds = loaded.passMilliseconds;
    ProgressThrottle progress(send);
    Timings timings{.warmup = task.warmup.value_or(warmUpPasses(passMilliseconds, loaded.device()))};
    for (int pass = 1; pass <= timings.warmup; ++pass) {
        progress.report({"Warming up", pass, timings.warmup});
        passMilliseconds = timePlainPass(program, loaded.inputs, loaded.device());
    }
    // Plain and per-operator passes alternate, so that a change in the machine's load affects both alike.
    const int repeat = task.repeat.value_or(passesInASecond(passMilliseconds, 3, 30));
    OperatorTimer timer(program, loaded.device());
    LoadMeter load;
    load.start();
    for (int pass = 1; pass <= repeat; ++pass) {
        if (constexpr int turns = 3; pause && (pass - 1) % std::max(1, (repeat + turns - 1) / turns) == 0) {
            load.stop();
            pause();
            // The other run has emptied the caches, which only a quick pass notices.
            if (constexpr double quick = 200; passMilliseconds < quick)
                timePlainPass(program, loaded.inputs, loaded.device());
            load.start();
        }
        progress.report({"Timing", pass, repeat});
        timings.latencyMilliseconds.push_back(timePlainPass(program, loaded.inputs, loaded.device()));
        timer.timePass(loaded.inputs);
    }
    load.stop();
    timings.otherLoad = load.othersShare();
    timings.operators = timer.times();
    timings.lastPass = timer.lastPass();
    timeMoves(loaded, timings);
    return timings;
}

BatchTimings timeBatch(LoadedModel& loaded, const ProfileTask& task, int batch,
                       const std::function<void()>& beforePass) {
    const auto pass = [&] {
        beforePass();
        return timePlainPass(loaded.batchProgram(), loaded.inputs, loaded.device());
    };
    double passMilliseconds = pass(); // always warm up, since a new shape selects its kernels again
    for (int warmup = 1; warmup < task.warmup.value_or(warmUpPasses(passMilliseconds, loaded.device())); ++warmup)
        passMilliseconds = pass();
    const MemoryGauge gauge(loaded.device());
    gauge.resetPeak();
    BatchTimings timings{.batch = batch};
    for (int left = std::max(1, task.repeat.value_or(passesInASecond(passMilliseconds, 3, 15))); left > 0; --left)
        timings.latencyMilliseconds.push_back(pass());
    timings.peakBytes = gauge.peakBytes();
    return timings;
}

/// A batch size that fails is reported and skipped. Running out of memory ends the sweep, as larger sizes would fail
/// too.
void sweep(LoadedModel& loaded, const RunSettings& settings, const ProfileTask& task, const Send& send) {
    ProgressThrottle progress(send);
    int step = 0;
    for (const int batch : task.sweep) {
        const Progress stage{c10::str("Batch ", batch, ", size"), ++step, static_cast<int>(task.sweep.size())};
        try {
            loaded.resize(batch, settings.microbatch);
            send(timeBatch(loaded, task, batch, [&] { progress.report(stage); }));
        } catch (const std::exception&) {
            const Failure failure = currentFailure();
            const bool full = failure.kind == FailureKind::OutOfMemory;
            send(
                BatchTimings{.batch = batch,
                             .failure = full ? "It ran out of memory, so the sweep ends there." : failure.notice.text});
            if (full)
                return;
        }
    }
}

} // namespace

void profile(const std::string& file, const RunSettings& settings, const ProfileTask& task, const Send& send,
             const std::function<void()>& pause) {
    const c10::NoGradGuard noGrad;
    LoadedModel loaded(file, settings, send);
    send(loaded.operatorLog);
    if (task.repeat != 0)
        send(timeLayers(loaded, task, send, pause));
    sweep(loaded, settings, task, send);
}

} // namespace layerscope
