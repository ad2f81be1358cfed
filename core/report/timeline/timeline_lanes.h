// Sorts the spans of a timeline into lanes in which none overlap, and finds spans in them.
#pragma once

#include "core/model/recording/timeline.h"

namespace layerscope {

struct Lane {
    TrackIndex track;
    /// Only the first lane of a group has one: "Thread 12: modules".
    std::string title;
    /// In order of time.
    std::vector<SpanIndex> spans;
};

/// For each thread its modules and then its operators, with a lane for each depth. The GPU's streams come first, so
/// that they are in sight however deep the threads are.
std::vector<Lane> lanesOf(const Timeline& timeline);

/// The place in the lane of the first span that ends at or after `time`. The search starts at `from`, and is quickest
/// if the span is near.
std::size_t firstEndingAfter(const Timeline& timeline, const Lane& lane, Nanoseconds time, std::size_t from = 0);

/// Which names and which modules' layers a search matches.
struct SpanFilter {
    std::vector<bool> names;
    std::vector<bool> layers;

    bool matches(const Span& span) const {
        return names[span.name] || (span.kind == SpanKind::Module && span.layer && layers[span.layer.place()]);
    }
};

/// The earliest match after `current`, or from the start if that is none or the last. None if nothing matches.
SpanPlace nextMatch(const Timeline& timeline, const SpanFilter& filter, SpanPlace current);

} // namespace layerscope
