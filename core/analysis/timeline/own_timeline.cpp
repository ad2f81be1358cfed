#include "core/analysis/timeline/own_timeline.h"

#include "core/analysis/costs/operation_costs.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

namespace layerscope {
namespace {

class OwnTimelineBuilder {
public:
    OwnTimelineBuilder(const OperatorLog& operatorLog, const Run& run) : m_operatorLog(operatorLog) {
        // The layers are the run's rows, so that an index in one is an index in the other.
        for (const Row& row : run.layers) {
            m_layerByPath.emplace(row.path,
                                  m_timeline.layers.add({row.path, row.type, LayerIndex(row.parent.place())}));
        }
        for (const Operation& operation : operatorLog.operations) {
            if (operation.depth == 0)
                m_recorded.push_back(&operation);
        }
        for (CountedOperation& counted : countOperations(operatorLog, Dataflow(operatorLog)))
            m_counted.emplace(counted.operation, std::move(counted));
        const Device& device = operatorLog.conditions.device;
        m_timeline.hasCosts = true;
        m_timeline.memoryTitle = device.kind == DeviceKind::Cpu   ? "CPU memory"
                                 : device.kind == DeviceKind::Gpu ? "GPU memory"
                                                                  : "Device memory";
        m_timeline.tracks.add({device.kind == DeviceKind::Cpu ? "CPU" : device.id + ", timed on its stream"});
    }

    Timeline build(const std::vector<TimedOperation>& pass) {
        for (const TimedOperation& timed : pass) {
            enter(m_operatorLog.calls.has(timed.call) ? timed.call : CallIndex(), timed.phase);
            addOperator(timed);
        }
        enter({}, Phase::Forward);

        return std::move(m_timeline);
    }

private:
    IndexedList<SpanIndex, Span>& spans() { return m_timeline.tracks[0].spans; }

    std::uint32_t nameFor(const std::string& name) {
        const auto [known, isNew] = m_names.emplace(name, m_timeline.names.size());
        if (isNew)
            m_timeline.names.push_back(name);
        return known->second;
    }

    LayerIndex layerOf(CallIndex call) const {
        const auto found = call ? m_layerByPath.find(m_operatorLog.calls[call].path) : m_layerByPath.end();
        return found == m_layerByPath.end() ? LayerIndex() : found->second;
    }

    /// Ends the spans of the modules that `call` is not inside, and starts those that it is.
    void enter(CallIndex call, Phase phase) {
        std::vector<CallIndex> wanted;
        for (; call; call = m_operatorLog.calls[call].caller)
            wanted.insert(wanted.begin(), call);
        std::size_t shared = 0;
        while (phase == m_phase && shared < std::min(wanted.size(), m_open.size()) &&
               m_open[shared].first == wanted[shared])
            ++shared;
        for (; m_open.size() > shared; m_open.pop_back()) {
            Span& module = spans()[m_open.back().second];
            module.duration = m_timeline.duration - module.start;
        }
        m_phase = phase;
        for (; shared < wanted.size(); ++shared) {
            const std::string& path = m_operatorLog.calls[wanted[shared]].path;
            const std::uint32_t name = nameFor(path.empty() ? std::string(nameOf(phase)) : path);
            m_open.emplace_back(wanted[shared], spans().add({.start = m_timeline.duration,
                                                             .name = name,
                                                             .layer = layerOf(wanted[shared]),
                                                             .kind = SpanKind::Module,
                                                             .phase = phase}));
        }
    }

    /// Shapes and memory are from the recorded pass, which has the same operators unless values steer the model.
    const Operation* recordedTwin(const TimedOperation& timed) {
        constexpr std::size_t mostSkipped = 8;
        for (std::size_t place = m_next; place < std::min(m_recorded.size(), m_next + mostSkipped); ++place) {
            if (m_recorded[place]->name == timed.name && m_recorded[place]->call == timed.call) {
                m_next = place + 1;
                return m_recorded[place];
            }
        }
        return nullptr;
    }

    void addOperator(const TimedOperation& timed) {
        const Nanoseconds duration = timed.milliseconds > 0 ? std::llround(std::min(timed.milliseconds, 1e9) * 1e6) : 0;
        Span span{.start = m_timeline.duration,
                  .duration = duration,
                  .name = nameFor(timed.name),
                  .layer = layerOf(m_open.empty() ? CallIndex() : timed.call),
                  .phase = timed.phase};
        if (const Operation* twin = recordedTwin(timed)) {
            m_timeline.memory.push_back({span.start, twin->peakBytes});
            if (const auto counted = m_counted.find(twin); counted != m_counted.end())
                span.work = m_timeline.works.add(workOf(counted->second));
        }
        spans().push_back(span);
        m_timeline.duration += duration;
    }

    const OperatorLog& m_operatorLog;
    Timeline m_timeline;
    std::unordered_map<std::string, std::uint32_t> m_names;
    std::unordered_map<std::string_view, LayerIndex> m_layerByPath;
    std::vector<const Operation*> m_recorded;
    std::size_t m_next = 0;
    std::unordered_map<const Operation*, CountedOperation> m_counted;
    std::vector<std::pair<CallIndex, SpanIndex>> m_open;
    Phase m_phase = Phase::Forward;
};

} // namespace

std::optional<Timeline> timelineOf(const Recording& recording, const Run& run) {
    if (!recording.operatorLog || !recording.timings || recording.timings->lastPass.empty() || run.layers.empty())
        return std::nullopt;
    return OwnTimelineBuilder(*recording.operatorLog, run).build(recording.timings->lastPass);
}

} // namespace layerscope
