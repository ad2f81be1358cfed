#include "core/engine/measure/operator_timer.h"

#include "core/engine/runtime/devices.h"
#include "core/engine/runtime/operator_observer.h"

#include <ATen/DeviceAccelerator.h>

namespace layerscope {
namespace {

using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::duration<double, std::milli>;

/// False for a node of the backward pass, and for the range that the autograd engine opens around one.
bool isOperator(const at::RecordFunction& function) {
    return function.scope() == at::RecordScope::FUNCTION &&
           !std::string_view(function.name()).starts_with("autograd::");
}

} // namespace

double timePlainPass(Program& program, const std::vector<Input>& inputs, c10::Device device) {
    auto arguments = program.arguments(inputs);
    c10::IValue output; // freed after the clock has stopped
    return timeOnDevice(device, [&] { output = program.run(std::move(arguments), nullptr); });
}

void OperatorTimer::timePass(const std::vector<Input>& inputs) {
    auto arguments = m_program.arguments(inputs);
    time([&](LayerStack& layers) { m_program.run(std::move(arguments), &layers); });
}

void OperatorTimer::time(const std::function<void(LayerStack&)>& pass) {
    LayerStack layers;
    m_layers = &layers;
    m_stamps.clear();
    synchronize(m_device);
    {
        const OperatorObservation observation(*this, /*withValues=*/false);
        stamp("");
        pass(layers);
    }
    synchronize(m_device);

    ++m_passes;
    for (std::size_t i = 1; i < m_stamps.size(); ++i) {
        if (!m_stamps[i].layer)
            continue;
        auto& milliseconds = m_times[{*m_stamps[i].layer, m_stamps[i].name, m_stamps[i].phase}];
        milliseconds.resize(m_passes);
        milliseconds.back() += millisecondsBefore(i);
    }
}

std::vector<OperatorTimes> OperatorTimer::times() const {
    std::vector<OperatorTimes> all;
    for (const auto& [key, milliseconds] : m_times) {
        const auto& [layer, name, phase] = key;
        all.push_back({layer, name, milliseconds, phase});
        all.back().milliseconds.resize(m_passes);
    }
    return all;
}

std::vector<TimedOperation> OperatorTimer::lastPass() const {
    std::vector<TimedOperation> pass;
    for (std::size_t i = 1; i < m_stamps.size(); ++i)
        pass.push_back({m_stamps[i].call, m_stamps[i].name, m_stamps[i].phase, millisecondsBefore(i)});
    return pass;
}

void OperatorTimer::start(const at::RecordFunction& function) {
    if (function.scope() == at::RecordScope::BACKWARD_FUNCTION)
        m_layers->followGradient(function.seqNr());
    m_depth += isOperator(function) ? 1 : 0;
}

void OperatorTimer::end(const at::RecordFunction& function) {
    if (isOperator(function) && --m_depth == 0 && std::uncaught_exceptions() == 0)
        stamp(function.name());
}

void OperatorTimer::stamp(const char* name) {
    if (!m_device.is_cpu()) {
        if (m_events.size() == m_stamps.size())
            m_events.emplace_back(m_device.type(), c10::EventFlag::BACKEND_DEFAULT); // the default flag has no timing
        m_events[m_stamps.size()].record(at::accelerator::getCurrentStream(m_device.index()));
    }
    m_stamps.push_back({m_layers->currentCall() ? &m_layers->currentPath() : nullptr, m_layers->currentCall(), name,
                        m_layers->phase(), Clock::now()});
}

double OperatorTimer::millisecondsBefore(std::size_t stamp) const {
    if (m_device.is_cpu())
        return Milliseconds(m_stamps[stamp].time - m_stamps[stamp - 1].time).count();
    return m_events[stamp - 1].elapsedTime(m_events[stamp]);
}

} // namespace layerscope
