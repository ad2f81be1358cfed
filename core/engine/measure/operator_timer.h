// Times whole passes, and the operators within passes.
#pragma once

#include "core/engine/program/program.h"

#include <ATen/record_function.h>
#include <c10/core/Event.h>

#include <chrono>
#include <deque>
#include <map>

namespace layerscope {

/// The milliseconds of one pass with no recording at all, until the device has finished it.
double timePlainPass(Program& program, const std::vector<Input>& inputs, c10::Device device);

/// Takes a time stamp as each of the model's operators ends, and charges the operator with the time since the previous
/// stamp, so the times add up to the pass. On an accelerator the stamps are events, and the timer synchronises once,
/// after the pass.
class OperatorTimer {
public:
    OperatorTimer(Program& program, c10::Device device) : m_program(program), m_device(device) {}

    void timePass(const std::vector<Input>& inputs);
    /// For a training step, whose backward pass must run on this thread.
    void time(const std::function<void(LayerStack&)>& pass);
    /// With one figure for each pass so far.
    std::vector<OperatorTimes> times() const;
    std::vector<TimedOperation> lastPass() const;

    void start(const at::RecordFunction& function);
    void end(const at::RecordFunction& function);

private:
    struct Stamp {
        /// Null outside the model.
        const std::string* layer;
        CallIndex call;
        std::string name;
        Phase phase;
        std::chrono::steady_clock::time_point time;
    };

    void stamp(const char* name);
    double millisecondsBefore(std::size_t stamp) const;

    Program& m_program;
    c10::Device m_device;
    LayerStack* m_layers = nullptr;
    int m_depth = 0;
    std::vector<Stamp> m_stamps;
    /// One for each stamp, reused from pass to pass.
    std::deque<c10::Event> m_events;
    std::size_t m_passes = 0;
    std::map<std::tuple<std::string, std::string, Phase>, std::vector<double>> m_times;
};

} // namespace layerscope
