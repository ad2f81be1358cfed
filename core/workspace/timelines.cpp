#include "core/workspace/timelines.h"

#include "core/analysis/timeline/matching.h"
#include "core/analysis/timeline/own_timeline.h"
#include "core/base/error.h"
#include "core/store/packed_recording.h"
#include "core/store/packed_sources.h"

#include <algorithm>

namespace layerscope {

bool mayHaveTimeline(const Run& run) {
    if (run.kind() == RunKind::Script)
        return !run.recording.empty();
    return run.kind() == RunKind::Trace || (run.origin == Origin::Measured && run.latency());
}

std::shared_ptr<const Timeline> loadTimeline(const Run& run) {
    if (run.timeline)
        return run.timeline;
    if (run.packedTimeline)
        return std::make_shared<const Timeline>(unpackTimeline(*run.packedTimeline));
    if (run.kind() == RunKind::Trace)
        throw Error("This trace was too long for its timeline to be kept with its tables. Open " + run.file +
                    " again.");
    if (auto timeline = timelineOf(unpackRecording(run.recording), run))
        return std::make_shared<const Timeline>(std::move(*timeline));
    throw Error("This run has no timed pass to lay out. Run the model again.");
}

bool awaitsMatch(const Run& run) {
    return run.trace && !run.trace->match &&
           std::any_of(run.layers.begin(), run.layers.end(), [](const Row& row) { return !row.type.empty(); });
}

bool canNameLayers(const Run& run) {
    return run.model && run.execution && !run.recording.empty();
}

Run withLayersOf(const Run& model, Run trace) {
    try {
        const Recording recording = unpackRecording(model.recording);
        if (!recording.operatorLog)
            throw Error("That run has no recording of its operators. Run the model again.");
        return matchedToModel(trace, *loadTimeline(trace), model, *recording.operatorLog);
    } catch (const Error& error) {
        std::erase_if(trace.notices, [](const Notice& notice) { return notice.code == NoticeCode::NotMatched; });
        trace.notices.push_back({NoticeCode::NotMatched, "The trace's modules were not matched to the layers of " +
                                                             fileName(model.file) + ". " + error.what()});
        return trace;
    }
}

} // namespace layerscope
