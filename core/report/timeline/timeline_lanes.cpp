#include "core/report/timeline/timeline_lanes.h"

#include <algorithm>
#include <tuple>

namespace layerscope {
namespace {

/// The lanes of one group. A span goes into the first in which the span before it has ended.
class LaneStack {
public:
    LaneStack(TrackIndex track, std::string title) : m_track(track), m_title(std::move(title)) {}

    void add(const Span& span, SpanIndex index) {
        std::size_t depth = 0;
        while (depth < m_ends.size() && m_ends[depth] > span.start)
            ++depth;
        if (depth == deepest)
            return;
        if (depth == m_ends.size()) {
            m_ends.push_back(0);
            m_lanes.push_back({m_track, depth == 0 ? m_title : ""});
        }
        m_ends[depth] = span.end();
        m_lanes[depth].spans.push_back(index);
    }

    void moveTo(std::vector<Lane>& lanes) { std::move(m_lanes.begin(), m_lanes.end(), std::back_inserter(lanes)); }

private:
    /// What is nested deeper is in the tables, but is not drawn.
    static constexpr std::size_t deepest = 64;

    TrackIndex m_track;
    std::string m_title;
    std::vector<Nanoseconds> m_ends;
    std::vector<Lane> m_lanes;
};

} // namespace

std::vector<Lane> lanesOf(const Timeline& timeline) {
    std::vector<Lane> lanes;
    for (std::size_t place = 0; place < timeline.tracks.size(); ++place) {
        const Track& track = timeline.tracks[place];
        LaneStack modules(TrackIndex(place), track.title + ": modules");
        LaneStack operators(TrackIndex(place), track.device ? track.title : track.title + ": operators");
        for (std::size_t index = 0; index < track.spans.size(); ++index)
            (track.spans[index].kind <= SpanKind::Module ? modules : operators)
                .add(track.spans[index], SpanIndex(index));
        modules.moveTo(lanes);
        operators.moveTo(lanes);
    }
    std::stable_partition(lanes.begin(), lanes.end(),
                          [&](const Lane& lane) { return timeline.tracks[lane.track].device.has_value(); });
    return lanes;
}

std::size_t firstEndingAfter(const Timeline& timeline, const Lane& lane, Nanoseconds time, std::size_t from) {
    const auto endsBefore = [&spans = timeline.tracks[lane.track].spans, time](SpanIndex span) {
        return spans[span].end() < time;
    };
    std::size_t stride = 1;
    while (from + stride < lane.spans.size() && endsBefore(lane.spans[from + stride])) {
        from += stride;
        stride *= 2;
    }
    const auto at = [&](std::size_t place) {
        return lane.spans.begin() + static_cast<std::ptrdiff_t>(std::min(place, lane.spans.size()));
    };
    return std::partition_point(at(from), at(from + stride), endsBefore) - lane.spans.begin();
}

SpanPlace nextMatch(const Timeline& timeline, const SpanFilter& filter, SpanPlace current) {
    const auto orderOf = [&](SpanPlace place) { return std::tuple(timeline.at(place).start, place.track, place.span); };
    SpanPlace next;
    for (std::size_t track = 0; track < timeline.tracks.size(); ++track) {
        const auto& spans = timeline.tracks[track].spans;
        const auto placeOf = [&](const Span& span) {
            return SpanPlace{TrackIndex(track), SpanIndex(&span - spans.data())};
        };
        const auto later = std::partition_point(spans.begin(), spans.end(), [&](const Span& span) {
            return current && orderOf(placeOf(span)) <= orderOf(current);
        });
        const auto found = std::find_if(later, spans.end(), [&](const Span& span) { return filter.matches(span); });
        if (found != spans.end() && (!next || orderOf(placeOf(*found)) < orderOf(next)))
            next = placeOf(*found);
    }
    return next || !current ? next : nextMatch(timeline, filter, {});
}

} // namespace layerscope
