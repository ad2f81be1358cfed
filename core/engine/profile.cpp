#include "core/engine/profile.h"

#include "core/engine/loaded_model.h"
#include "core/engine/operator_timer.h"
#include "core/engine/pacing.h"

#include <c10/core/GradMode.h>

namespace layerscope {

void profile(const std::string& file, const RunSettings& settings, const Send& send) {
    const c10::NoGradGuard noGrad;
    const LoadedModel loaded(file, settings, send);
    send(loaded.trace);
    if (settings.repeat == 0)
        return;

    Program& program = loaded.batchProgram();
    double passMilliseconds = loaded.passMilliseconds;
    ProgressThrottle progress(send);
    Timings timings{.warmup = settings.warmup.value_or(passesInASecond(passMilliseconds, 1, 3))};
    for (int pass = 1; pass <= timings.warmup; ++pass) {
        progress.report({"Warming up", pass, timings.warmup});
        passMilliseconds = timePlainPass(program, loaded.inputs, loaded.device());
    }
    // The two kinds of pass alternate, so that a change in the machine's load meets both alike.
    const int repeat = settings.repeat.value_or(passesInASecond(passMilliseconds, 3, 30));
    OperatorTimer timer(program, loaded.device());
    for (int pass = 1; pass <= repeat; ++pass) {
        progress.report({"Timing", pass, repeat});
        timings.latencyMilliseconds.push_back(timePlainPass(program, loaded.inputs, loaded.device()));
        timer.timePass(loaded.inputs);
    }
    timings.operators = timer.times();
    send(timings);
}

} // namespace layerscope
