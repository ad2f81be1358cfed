#include "core/imports/traces/span_links.h"

#include <algorithm>
#include <limits>

namespace layerscope {
namespace {

/// A span that others refer to by a number.
struct Target {
    int key;
    Nanoseconds start;
    SpanPlace place;
};

bool isBeforeTarget(const Target& a, const Target& b) {
    return std::tie(a.key, a.start) < std::tie(b.key, b.start);
}

/// Numbers can repeat, as in traces that were joined. The last one before `time` counts, or else the first after it,
/// since the clocks of CPU and GPU differ a little.
SpanPlace findTarget(const std::vector<Target>& targets, int key, Nanoseconds time, bool mayBeLater) {
    const auto after = std::upper_bound(targets.begin(), targets.end(), Target{key, time}, isBeforeTarget);
    if (after != targets.begin() && std::prev(after)->key == key)
        return std::prev(after)->place;
    return mayBeLater && after != targets.end() && after->key == key ? after->place : SpanPlace();
}

SpanPlace operatorStartingAt(const Timeline& timeline, TrackIndex track, Nanoseconds start) {
    const auto& spans = timeline.tracks[track].spans;
    auto span = std::partition_point(spans.begin(), spans.end(), [&](const Span& it) { return it.start < start; });
    for (int tries = 0; span != spans.end() && span->start == start && tries < 16; ++span, ++tries) {
        if (span->kind == SpanKind::Operator)
            return {track, SpanIndex(span - spans.begin())};
    }
    return {};
}

} // namespace

void setLinkKey(Span& span, std::int64_t key) {
    span.link.span = key < 0 ? SpanIndex() : SpanIndex(key % std::numeric_limits<int>::max());
}

void sortSpans(Timeline& timeline) {
    const auto isBefore = [](const Span& a, const Span& b) {
        return std::tie(a.start, b.duration, a.kind) < std::tie(b.start, a.duration, b.kind);
    };
    for (Track& track : timeline.tracks) {
        if (!std::is_sorted(track.spans.begin(), track.spans.end(), isBefore))
            std::stable_sort(track.spans.begin(), track.spans.end(), isBefore);
    }
}

void linkByKeys(Timeline& timeline) {
    std::vector<Target> launches;
    std::vector<Target> forwardOperators;
    for (std::size_t track = 0; track < timeline.tracks.size(); ++track) {
        auto& spans = timeline.tracks[track].spans;
        Nanoseconds backwardUntil = std::numeric_limits<Nanoseconds>::min();
        for (std::size_t index = 0; index < spans.size() && !timeline.tracks[track].device; ++index) {
            Span& span = spans[index];
            if (span.phase == Phase::Backward) {
                backwardUntil = std::max(backwardUntil, span.end());
                continue;
            }
            const Target target{span.link.span.place(), span.start, {TrackIndex(track), SpanIndex(index)}};
            if (span.link && span.kind == SpanKind::Launch)
                launches.push_back(target);
            // Operators inside the backward pass count on another thread's sequence.
            else if (span.link && span.kind == SpanKind::Operator && span.start >= backwardUntil)
                forwardOperators.push_back(target);
            span.link = {};
        }
    }
    for (auto* targets : {&launches, &forwardOperators}) {
        if (!std::is_sorted(targets->begin(), targets->end(), isBeforeTarget))
            std::stable_sort(targets->begin(), targets->end(), isBeforeTarget);
    }
    for (Track& track : timeline.tracks) {
        for (Span& span : track.spans) {
            if (span.link)
                span.link = findTarget(track.device ? launches : forwardOperators, span.link.span.place(), span.start,
                                       track.device.has_value());
        }
    }
}

void linkBackwardNode(Timeline& timeline, std::pair<TrackIndex, Nanoseconds> forward,
                      std::pair<TrackIndex, Nanoseconds> backward) {
    const SpanPlace from = operatorStartingAt(timeline, forward.first, forward.second);
    const SpanPlace to = operatorStartingAt(timeline, backward.first, backward.second);
    if (!from || !to)
        return;
    auto& spans = timeline.tracks[to.track].spans;
    Span& node = spans[to.span];
    node.link = from;
    node.phase = Phase::Backward;
    // The autograd engine's own range around the node, in which gradients are summed.
    if (Span* around = to.span.place() > 0 ? &spans[to.span.place() - 1] : nullptr;
        around && around->phase == Phase::Backward && around->end() >= node.end())
        around->link = from;
}

void startAtZero(Timeline& timeline) {
    Nanoseconds first = timeline.memory.empty() ? std::numeric_limits<Nanoseconds>::max() : timeline.memory[0].time;
    for (const Track& track : timeline.tracks)
        first = track.spans.empty() ? first : std::min(first, track.spans[0].start);
    for (Track& track : timeline.tracks) {
        for (Span& span : track.spans) {
            span.start -= first;
            timeline.duration = std::max(timeline.duration, span.end());
        }
    }
    for (MemorySample& sample : timeline.memory)
        timeline.duration = std::max(timeline.duration, sample.time -= first);
}

} // namespace layerscope
