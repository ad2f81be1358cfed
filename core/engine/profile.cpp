#include "core/engine/profile.h"

#include "core/engine/devices.h"
#include "core/engine/operator_timer.h"
#include "core/engine/recorder.h"
#include "core/engine/task_failure.h"
#include "core/formats/read_model.h"
#include "core/model/error.h"
#include "core/model/text.h"

#include <ATen/Parallel.h>
#include <c10/core/GradMode.h>
#include <torch/version.h>

namespace layerscope {
namespace {

class Profiler {
public:
    Profiler(const Model& model, const ProfileSettings& settings, const Send& send)
        : m_model(model), m_settings(settings), m_send(send), m_device(selectDevice(settings.device)),
          m_placement(model, c10::Device(m_device.id), settings.precision), m_program(loadProgram(model, m_placement)) {
    }

    void run() {
        m_send(Progress{"Counting"});
        m_send(recordFirstThatRuns());
        if (m_settings.repeat != 0)
            m_send(time());
    }

private:
    /// Goes through the guesses, if the inputs are guessed. Where none runs, reports why the likeliest did not.
    Trace recordFirstThatRuns() {
        try {
            return recordWithValidIndices(m_settings.inputs);
        } catch (const TaskFailure& first) {
            if (!m_settings.inputs.empty() || first.failure.kind != FailureKind::InModel)
                throw;
            for (const auto& guess : m_model.signature.otherGuesses) {
                try {
                    return recordWithValidIndices(guess);
                } catch (const TaskFailure&) {
                    m_send(Progress{"Trying another input size"});
                }
            }
            throw;
        }
    }

    Trace recordWithValidIndices(const Inputs& given) {
        try {
            return record(given, IntegerFill::Ones);
        } catch (const TaskFailure& failed) {
            if (!contains(failed.failure.message, "out of range") && !contains(failed.failure.message, "out of bounds"))
                throw;
            return record(given, IntegerFill::Zeros);
        }
    }

    Trace record(const Inputs& given, IntegerFill fill) {
        m_inputs.clear();
        m_inputs = makeInputs(m_model, given, m_placement, fill);
        m_program->arguments(m_inputs); // a mismatch here is no fault of a layer
        Trace trace{.conditions = conditions()};
        Recorder recorder(*m_program, m_placement.device());
        const auto start = std::chrono::steady_clock::now();
        try {
            recorder.record(m_inputs, trace);
            synchronize(m_placement.device());
        } catch (const std::exception&) {
            Failure failure = currentFailure();
            failure.layer = recorder.currentLayer();
            failure.operation = recorder.failedOperation();
            failure.inputs = trace.conditions.inputs;
            throw TaskFailure(std::move(failure));
        }
        m_passMilliseconds =
            std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
        return trace;
    }

    Conditions conditions() const {
        return {.device = m_device,
                .precision = m_settings.precision.value_or(m_model.savedPrecision()),
                .converted = m_placement.converts(),
                .threads = at::get_num_threads(),
                .inputs = specsOf(m_inputs),
                .inputSource = m_settings.inputs.empty() ? m_model.signature.source : InputSource::User,
                .libTorchVersion = TORCH_VERSION};
    }

    int passesWithin(double budgetMilliseconds, int fewest, int most) const {
        return static_cast<int>(std::clamp<double>(budgetMilliseconds / m_passMilliseconds, fewest, most));
    }

    Timings time() {
        const c10::Device device = m_placement.device();
        Timings timings{.warmup = m_settings.warmup.value_or(passesWithin(1000, 1, 3))};
        for (int pass = 1; pass <= timings.warmup; ++pass) {
            m_send(Progress{"Warming up", pass, timings.warmup});
            m_passMilliseconds = timePlainPass(*m_program, m_inputs, device);
        }
        // The two kinds of pass alternate, so that a change in the machine's load meets both alike.
        const int repeat = m_settings.repeat.value_or(passesWithin(1000, 3, 30));
        OperatorTimer timer(*m_program, device);
        auto lastReport = std::chrono::steady_clock::time_point();
        for (int pass = 1; pass <= repeat; ++pass) {
            // Each report wakes the window, which then competes with the model for a core.
            if (const auto now = std::chrono::steady_clock::now(); now - lastReport > std::chrono::milliseconds(200)) {
                m_send(Progress{"Timing", pass, repeat});
                lastReport = now;
            }
            timings.latencyMilliseconds.push_back(timePlainPass(*m_program, m_inputs, device));
            timer.timePass(m_inputs);
        }
        timings.operators = timer.times();
        return timings;
    }

    const Model& m_model;
    const ProfileSettings& m_settings;
    const Send& m_send;
    const Device m_device;
    const Placement m_placement;
    const std::unique_ptr<Program> m_program;
    std::vector<Input> m_inputs;
    double m_passMilliseconds = 0;
};

} // namespace

void profile(const std::string& file, const ProfileSettings& settings, const Send& send) {
    send(Progress{"Loading"});
    const Model model = readModel(file);
    if (!model.runnable())
        throw Error("Cannot run " + fileName(file) + ". " + model.notes.at(0));
    if (settings.threads)
        at::set_num_threads(*settings.threads);
    countCpuMemory();
    const c10::NoGradGuard noGrad;
    Profiler(model, settings, send).run();
}

} // namespace layerscope
