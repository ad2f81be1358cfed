// Puts the spans of a trace in order, and turns the numbers by which its events refer to each other into links.
#pragma once

#include "core/model/recording/timeline.h"

namespace layerscope {

/// Until linkByKeys(), a span's link holds its correlation or sequence number, which saves memory. -1 is none.
void setLinkKey(Span& span, std::int64_t key);

void sortSpans(Timeline& timeline);

/// Links work on a GPU to the launch with its correlation, and a backward node to the last forward operator with its
/// sequence number.
void linkByKeys(Timeline& timeline);

/// Each end is an operator's track and its start.
void linkBackwardNode(Timeline& timeline, std::pair<TrackIndex, Nanoseconds> forward,
                      std::pair<TrackIndex, Nanoseconds> backward);

/// Makes all times relative to the first, and sets the duration.
void startAtZero(Timeline& timeline);

} // namespace layerscope
