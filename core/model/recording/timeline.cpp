#include "core/model/recording/timeline.h"

#include <algorithm>

namespace layerscope {

std::size_t Timeline::spanCount() const {
    std::size_t count = 0;
    for (const Track& track : tracks)
        count += track.spans.size();
    return count;
}

bool Timeline::hasKernels() const {
    return std::any_of(tracks.begin(), tracks.end(), [](const Track& track) {
        return track.device &&
               std::any_of(track.spans.begin(), track.spans.end(), [](const Span& it) { return it.isKernel(); });
    });
}

} // namespace layerscope
