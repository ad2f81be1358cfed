// Gathers the events of a trace into tracks, and links kernels to launches and backward nodes to forward operators.
#pragma once

#include "core/model/recording/profiler_trace.h"

#include <deque>
#include <map>
#include <unordered_map>

namespace layerscope {

/// The fields that we use of one event. Texts are as they stand in the JSON, with their escapes.
struct TraceEvent {
    char phase = 0;
    std::string_view category;
    std::string_view name;
    std::string_view process;
    std::string_view thread;
    std::optional<Nanoseconds> time;
    Nanoseconds duration = 0;
    /// Of a flow.
    std::int64_t id = -1;

    std::int64_t correlation = -1;
    std::int64_t sequenceNumber = -1;
    std::int64_t forwardThread = 0;
    std::optional<std::int64_t> device;
    std::optional<std::int64_t> stream;
    /// Three JSON lists with an item for each input; "" where they were not recorded.
    std::string_view inputDimensions;
    std::string_view inputTypes;
    std::string_view inputValues;

    // Of a change in memory.
    std::int64_t deviceType = 0;
    std::int64_t deviceId = 0;
    std::int64_t bytes = 0;
    std::optional<std::int64_t> totalAllocated;
    std::int64_t totalReserved = 0;
};

class TraceBuilder {
public:
    /// Passes over an event that is of no use. Throws Error past the limits.
    void add(const TraceEvent& event);
    /// Adds the timeline and the inputs to `trace`.
    void finish(ProfilerTrace& trace) &&;

private:
    struct Name {
        std::uint32_t index = 0;
        /// What a span of this name is, whatever its category says; unset if the category decides.
        std::optional<SpanKind> kind;
        bool communicates = false;
        bool isBackward = false;
    };

    /// One end of the arrow from a forward operator to its backward node.
    struct FlowEnd {
        std::int64_t id;
        Nanoseconds time;
        TrackIndex track;
        bool isStart;
    };

    struct DeviceSamples {
        std::vector<MemorySample> samples;
        bool relative = false;
    };

    const Name& nameFor(std::string_view escaped);
    TrackIndex threadOf(const TraceEvent& event);
    TrackIndex streamOf(const TraceEvent& event);
    TrackIndex addTrack(std::string title, std::optional<int> device);
    WorkIndex inputsOf(const TraceEvent& event);
    void addSpan(const TraceEvent& event, SpanKind kind);
    void addMemory(const TraceEvent& event);
    void linkFlows();
    void takeMemory();

    Timeline m_timeline;
    IndexedList<WorkIndex, TracedInputs> m_inputs;
    /// They own the keys of the two maps below.
    std::deque<std::string> m_keys;
    std::unordered_map<std::string_view, Name> m_names;
    std::unordered_map<std::string_view, WorkIndex> m_inputsByText;
    std::string m_scratch;
    std::map<std::string, TrackIndex, std::less<>> m_threads;
    std::map<std::pair<std::int64_t, std::int64_t>, TrackIndex> m_streams;
    std::vector<FlowEnd> m_flows;
    /// By device type and number.
    std::map<std::pair<std::int64_t, std::int64_t>, DeviceSamples> m_memory;
};

} // namespace layerscope
