// All that the Timeline page shows of one run, prepared in the background.
#pragma once

#include "core/model/run.h"
#include "core/report/timeline/timeline_lanes.h"

#include <QString>

namespace layerscope {

struct TimelineScene {
    /// Throws Error if the run has no timeline.
    explicit TimelineScene(std::shared_ptr<const Run> source);

    /// The row of its layer in the run's tree; null if it has none.
    const Row* rowOf(const Span& span) const;
    /// What is written on it. A module goes by its name in the run's tree.
    QString labelOf(const Span& span) const;
    /// A few lines of plain text on it.
    QString describe(SpanPlace place) const;
    /// Matches what has the text in its name, or in its layer's path.
    SpanFilter filterFor(const QString& text) const;
    /// The first span of this layer; none if it has none.
    SpanPlace firstOfLayer(const std::string& path) const;

    std::shared_ptr<const Run> run;
    std::shared_ptr<const Timeline> timeline;
    std::vector<Lane> lanes;
    IndexedList<LayerIndex, RowIndex> rows;
    IndexedList<RowIndex, SpanPlace> firstSpans;
    std::int64_t leastBytes = 0;
    std::int64_t mostBytes = 0;
};

} // namespace layerscope
