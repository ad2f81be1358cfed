#include "core/imports/traces/trace_builder.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/imports/traces/span_links.h"
#include "core/imports/traces/traced_inputs.h"

#include <algorithm>

namespace layerscope {
namespace {

constexpr std::string_view modulePrefix = "nn.Module: ";

/// With the names that PyTorch used until 2022.
constexpr auto categories = std::to_array<std::pair<std::string_view, SpanKind>>({
    {"cpu_op", SpanKind::Operator},
    {"python_function", SpanKind::Module},
    {"cuda_runtime", SpanKind::Launch},
    {"kernel", SpanKind::Kernel},
    {"cuda_driver", SpanKind::Launch},
    {"user_annotation", SpanKind::Annotation},
    {"gpu_memcpy", SpanKind::Copy},
    {"gpu_memset", SpanKind::Copy},
    {"xpu_runtime", SpanKind::Launch},
    {"privateuse1_runtime", SpanKind::Launch},
    {"Operator", SpanKind::Operator},
    {"Runtime", SpanKind::Launch},
    {"Kernel", SpanKind::Kernel},
    {"Memcpy", SpanKind::Copy},
    {"Memset", SpanKind::Copy},
});

std::optional<SpanKind> kindOf(const TraceEvent& event) {
    for (const auto& [category, kind] : categories) {
        if (category == event.category)
            return kind != SpanKind::Module || event.name.starts_with(modulePrefix) ? std::optional(kind)
                                                                                    : std::nullopt;
    }
    // torch.autograd.profiler wrote no categories.
    return event.process == "CPU functions" ? std::optional(SpanKind::Operator) : std::nullopt;
}

bool isCommunication(std::string_view name) {
    const std::string start = lowercase(name.substr(0, 40));
    return contains(start, "nccl") || contains(start, "rccl") || contains(start, "msccl") || contains(start, "nvshmem");
}

bool isBackwardNode(std::string_view name) {
    return name.starts_with("autograd::engine::evaluate_function") || name == "torch::autograd::AccumulateGrad";
}

} // namespace

void TraceBuilder::add(const TraceEvent& event) {
    if (!event.time)
        return;
    if (event.phase == 'X') {
        if (const auto kind = kindOf(event))
            addSpan(event, *kind);
    } else if (event.name == "[memory]") {
        addMemory(event);
    } else if ((event.phase == 's' || event.phase == 'f') &&
               (event.category == "fwdbwd" || event.category == "forward_backward")) {
        m_flows.push_back({event.id, *event.time, threadOf(event), event.phase == 's'});
    }
}

const TraceBuilder::Name& TraceBuilder::nameFor(std::string_view escaped) {
    if (const auto known = m_names.find(escaped); known != m_names.end())
        return known->second;
    constexpr std::size_t longestName = 4000;
    std::string text = unescapedJson(escaped.substr(escaped.starts_with(modulePrefix) ? modulePrefix.size() : 0));
    Name name{.index = static_cast<std::uint32_t>(m_timeline.names.size()),
              .communicates = isCommunication(text),
              .isBackward = isBackwardNode(text)};
    // Older traces list the ranges of record_function among the operators. PyTorch's own have a '#' in their names.
    if (text.starts_with("ProfilerStep#"))
        name.kind = SpanKind::Step;
    else if (text.starts_with("Optimizer.") || text.starts_with("enumerate(DataLoader)"))
        name.kind = SpanKind::Annotation;
    m_timeline.names.push_back(text.substr(0, longestName));
    return m_names.emplace(m_keys.emplace_back(escaped), name).first->second;
}

TrackIndex TraceBuilder::addTrack(std::string title, std::optional<int> device) {
    if (constexpr std::size_t most = 10'000; m_timeline.tracks.size() >= most)
        throw Error("It has more than 10,000 threads and streams, far more than any real trace.");
    return m_timeline.tracks.add({std::move(title), device});
}

TrackIndex TraceBuilder::threadOf(const TraceEvent& event) {
    m_scratch.assign(event.process).append("/").append(event.thread);
    if (const auto known = m_threads.find(m_scratch); known != m_threads.end())
        return known->second;
    return m_threads[m_scratch] = addTrack("Thread " + unescapedJson(event.thread.substr(0, 40)), std::nullopt);
}

TrackIndex TraceBuilder::streamOf(const TraceEvent& event) {
    const std::int64_t device =
        std::clamp<std::int64_t>(event.device.value_or(parseInteger(event.process).value_or(0)), 0, 1 << 20);
    const std::int64_t stream =
        event.stream ? *event.stream : parseInteger(event.thread.substr(event.thread.rfind(' ') + 1)).value_or(0);
    TrackIndex& track = m_streams[{device, stream}];
    if (!track)
        track =
            addTrack("GPU " + std::to_string(device) + ", stream " + std::to_string(stream), static_cast<int>(device));
    return track;
}

WorkIndex TraceBuilder::inputsOf(const TraceEvent& event) {
    if (event.inputDimensions.empty())
        return {};
    m_scratch.assign(event.inputDimensions).append(event.inputTypes).append(event.inputValues);
    if (const auto known = m_inputsByText.find(m_scratch); known != m_inputsByText.end())
        return known->second;
    const WorkIndex index = m_inputs.add(parseTracedInputs(event.inputDimensions, event.inputTypes, event.inputValues));
    return m_inputsByText[m_keys.emplace_back(m_scratch)] = index;
}

void TraceBuilder::addSpan(const TraceEvent& event, SpanKind kind) {
    const Name& name = nameFor(event.name);
    const bool onGpu = kind == SpanKind::Kernel || kind == SpanKind::Copy;
    Span span{
        .start = event.time.value_or(0), .duration = std::max<Nanoseconds>(event.duration, 0), .name = name.index};
    span.kind = onGpu ? (kind == SpanKind::Kernel && name.communicates ? SpanKind::Communication : kind)
                      : name.kind.value_or(kind);
    if (span.kind == SpanKind::Operator) {
        span.work = inputsOf(event);
        span.phase = name.isBackward || (event.sequenceNumber >= 0 && event.forwardThread > 0) ? Phase::Backward
                                                                                               : Phase::Forward;
    }
    setLinkKey(span, span.kind == SpanKind::Operator ? event.sequenceNumber : event.correlation);
    auto& spans = m_timeline.tracks[onGpu ? streamOf(event) : threadOf(event)].spans;
    if (constexpr std::size_t most = 500'000'000; spans.size() >= most)
        throw Error("It has more than 500 million events on one thread. Record fewer steps.");
    spans.push_back(span);
}

void TraceBuilder::addMemory(const TraceEvent& event) {
    DeviceSamples& device = m_memory[{event.deviceType, std::max<std::int64_t>(event.deviceId, 0)}];
    device.relative |= !event.totalAllocated;
    device.samples.push_back({event.time.value_or(0), event.totalAllocated.value_or(event.bytes), event.totalReserved});
}

/// Of the GPU with the most changes, or else of the CPU.
void TraceBuilder::takeMemory() {
    const auto rank = [](const auto& entry) { return std::pair(entry.first.first != 0, entry.second.samples.size()); };
    const auto chosen =
        std::max_element(m_memory.begin(), m_memory.end(), [&](auto& a, auto& b) { return rank(a) < rank(b); });
    if (chosen == m_memory.end())
        return;
    const auto [type, number] = chosen->first;
    auto& samples = m_timeline.memory = std::move(chosen->second.samples);
    std::stable_sort(samples.begin(), samples.end(), [](const auto& a, const auto& b) { return a.time < b.time; });
    constexpr std::int64_t most = std::int64_t{1} << 60;
    for (std::size_t i = 1; chosen->second.relative && i < samples.size(); ++i)
        samples[i].allocatedBytes = std::clamp(samples[i].allocatedBytes + samples[i - 1].allocatedBytes, -most, most);
    // The CPU's total counts only what was allocated while the profiler ran.
    m_timeline.memoryIsRelative = chosen->second.relative || type == 0;
    m_timeline.memoryTitle = type == 0 ? "CPU memory" : "GPU " + std::to_string(number) + " memory";
}

/// An arrow is more exact than a sequence number, which two threads can share.
void TraceBuilder::linkFlows() {
    std::sort(m_flows.begin(), m_flows.end(),
              [](const FlowEnd& a, const FlowEnd& b) { return std::tie(a.id, a.time) < std::tie(b.id, b.time); });
    for (std::size_t i = 1; i < m_flows.size(); ++i) {
        const FlowEnd& from = m_flows[i - 1];
        const FlowEnd& to = m_flows[i];
        if (from.id == to.id && from.isStart && !to.isStart)
            linkBackwardNode(m_timeline, {from.track, from.time}, {to.track, to.time});
    }
}

void TraceBuilder::finish(ProfilerTrace& trace) && {
    takeMemory();
    sortSpans(m_timeline);
    linkByKeys(m_timeline);
    linkFlows();
    startAtZero(m_timeline);
    trace.timeline = std::move(m_timeline);
    trace.inputs = std::move(m_inputs);
}

} // namespace layerscope
