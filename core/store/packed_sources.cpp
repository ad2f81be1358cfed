#include "core/store/packed_sources.h"

#include "core/store/packed_recording.h"
#include "core/store/run_fields.h"

#include <algorithm>

namespace layerscope {

template <>
constexpr bool writtenAsArray<Span> = true;
template <>
constexpr bool writtenAsArray<MemorySample> = true;
template <>
constexpr bool writtenAsArray<MemoryEvent> = true;
template <>
constexpr bool writtenAsArray<MemoryRange> = true;

void describe(auto& fields, Span& span) {
    fields("start_ns", span.start);
    fields("duration_ns", span.duration);
    fields("name", span.name);
    fields("link_track", span.link.track);
    fields("link_span", span.link.span);
    fields("layer", span.layer);
    fields("work", span.work);
    fields("kind", span.kind);
    fields("phase", span.phase);
    fields("launches", span.launches);
}

void describe(auto& fields, Track& track) {
    fields("title", track.title);
    fields("device", track.device);
    fields("spans", track.spans);
}

void describe(auto& fields, OperatorWork& work) {
    fields("costs", work.costs);
    fields("family", work.family);
    fields("formula", work.formula);
    fields("inputs", work.inputs);
    fields("outputs", work.outputs);
    fields("weight", work.weight);
}

void describe(auto& fields, TimelineLayer& layer) {
    fields("path", layer.path);
    fields("type", layer.type);
    fields("parent", layer.parent);
}

void describe(auto& fields, MemorySample& sample) {
    fields("time_ns", sample.time);
    fields("allocated_bytes", sample.allocatedBytes);
    fields("reserved_bytes", sample.reservedBytes);
}

void describe(auto& fields, Timeline& timeline) {
    fields("names", timeline.names);
    fields("tracks", timeline.tracks);
    fields("layers", timeline.layers);
    fields("works", timeline.works);
    fields("has_costs", timeline.hasCosts);
    fields("memory", timeline.memory);
    fields("memory_title", timeline.memoryTitle);
    fields("memory_is_relative", timeline.memoryIsRelative);
    fields("duration_ns", timeline.duration);
}

void describe(auto& fields, StackFrame& frame) {
    fields("file", frame.file);
    fields("line", frame.line);
    fields("function", frame.function);
}

void describe(auto& fields, MemoryEvent& event) {
    fields("action", event.action);
    fields("address", event.address);
    fields("bytes", event.bytes);
    fields("time_us", event.microseconds);
    fields("stack", event.stack);
    fields("expandable", event.expandable);
}

void describe(auto& fields, MemoryRange& range) {
    fields("address", range.address);
    fields("bytes", range.bytes);
    fields("stack", range.stack);
}

void describe(auto& fields, DeviceMemory& memory) {
    fields("device", memory.device);
    fields("events", memory.events);
    fields("has_times", memory.hasTimes);
    fields("blocks", memory.blocks);
    fields("segments", memory.segments);
}

void describe(auto& fields, Snapshot& snapshot) {
    fields("frames", snapshot.frames);
    fields("stacks", snapshot.stacks);
    fields("devices", snapshot.devices);
}

namespace {

bool isNoneOrIn(const auto& list, auto index) {
    return !index || list.has(index);
}

/// Small enough that sums do not overflow.
bool isPlausible(std::int64_t amount) {
    return amount >= 0 && amount < std::int64_t{1} << 60;
}

bool isSound(const Timeline& timeline) {
    const auto isSoundSpan = [&](const Span& span) {
        return isPlausible(span.start) && isPlausible(span.duration) && span.name < timeline.names.size() &&
               isNoneOrIn(timeline.layers, span.layer) && isNoneOrIn(timeline.works, span.work) &&
               (!span.link ||
                (timeline.tracks.has(span.link.track) && timeline.tracks[span.link.track].spans.has(span.link.span)));
    };
    const auto isSoundTrack = [&](const Track& track) {
        return std::ranges::all_of(track.spans, isSoundSpan) &&
               std::is_sorted(track.spans.begin(), track.spans.end(),
                              [](const Span& a, const Span& b) { return a.start < b.start; });
    };
    for (std::size_t layer = 1; layer < timeline.layers.size(); ++layer) {
        if (const LayerIndex parent = timeline.layers[layer].parent; !parent || parent >= LayerIndex(layer))
            return false;
    }
    return !timeline.layers.empty() && isPlausible(timeline.duration) &&
           std::ranges::all_of(timeline.tracks, isSoundTrack);
}

bool isSound(const Snapshot& snapshot) {
    const auto isSoundItem = [&](const auto& item) {
        return isPlausible(item.address) && item.bytes >= 0 && item.bytes < std::int64_t{1} << 42 &&
               isNoneOrIn(snapshot.stacks, item.stack);
    };
    const auto isSoundDevice = [&](const DeviceMemory& memory) {
        return std::ranges::all_of(memory.events, isSoundItem) && std::ranges::all_of(memory.blocks, isSoundItem) &&
               std::ranges::all_of(memory.segments, isSoundItem);
    };
    const auto isSoundStack = [&](const auto& stack) {
        return std::ranges::all_of(stack, [&](FrameIndex frame) { return snapshot.frames.has(frame); });
    };
    return !snapshot.devices.empty() && std::ranges::all_of(snapshot.devices, isSoundDevice) &&
           std::ranges::all_of(snapshot.stacks, isSoundStack);
}

template <typename Source>
Source unpackSource(const PackedPart& part, const std::string& otherwise) {
    Source source;
    try {
        fromJson(parseJson(unpacked(part)), source);
    } catch (const std::exception&) {
        throw Error(otherwise);
    }
    if (!isSound(source))
        throw Error(otherwise);
    return source;
}

} // namespace

std::shared_ptr<const PackedPart> packTimeline(const Timeline& timeline) {
    constexpr std::size_t spansForAWork = 8;
    const std::size_t items = timeline.spanCount() + timeline.memory.size() + spansForAWork * timeline.works.size();
    return items > mostKeptItems ? nullptr : packMessage(jsonText(toJson(timeline)));
}

std::shared_ptr<const PackedPart> packSnapshot(const Snapshot& snapshot) {
    constexpr std::size_t framesForAnEvent = 8;
    std::size_t items = snapshot.frames.size();
    for (const auto& stack : snapshot.stacks)
        items += 1 + stack.size() / framesForAnEvent;
    for (const DeviceMemory& memory : snapshot.devices)
        items += memory.events.size() + memory.blocks.size() + memory.segments.size();
    return items > mostKeptItems ? nullptr : packMessage(jsonText(toJson(snapshot)));
}

Timeline unpackTimeline(const PackedPart& part) {
    return unpackSource<Timeline>(part, "The timeline in this saved run is damaged. Open its trace again.");
}

Snapshot unpackSnapshot(const PackedPart& part) {
    return unpackSource<Snapshot>(part, "its snapshot cannot be read");
}

} // namespace layerscope
