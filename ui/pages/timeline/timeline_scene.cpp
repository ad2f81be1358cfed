#include "ui/pages/timeline/timeline_scene.h"

#include "core/analysis/timeline/span_tallies.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/workspace/timelines.h"
#include "ui/style/qt_text.h"

#include <QObject>
#include <QStringList>

namespace layerscope {
namespace {

QString lengthText(Nanoseconds time) {
    return qtText(timeText(millisecondsIn(time)));
}

} // namespace

TimelineScene::TimelineScene(std::shared_ptr<const Run> source)
    : run(std::move(source)), timeline(loadTimeline(*run)), lanes(lanesOf(*timeline)),
      rows(rowsOfLayers(*timeline, *run)), firstSpans(run->layers.size()) {
    for (const MemorySample& sample : timeline->memory) {
        leastBytes = std::min(leastBytes, sample.allocatedBytes);
        mostBytes = std::max(mostBytes, sample.allocatedBytes);
    }
    for (std::size_t track = 0; track < timeline->tracks.size(); ++track) {
        const auto& spans = timeline->tracks[track].spans;
        for (std::size_t place = 0; place < spans.size(); ++place) {
            const Span& span = spans[place];
            if (span.kind != SpanKind::Module || !span.layer)
                continue;
            if (SpanPlace& first = firstSpans[rows[span.layer]]; !first || span.start < timeline->at(first).start)
                first = {TrackIndex(track), SpanIndex(place)};
        }
    }
}

const Row* TimelineScene::rowOf(const Span& span) const {
    return span.layer ? &run->layers[rows[span.layer]] : nullptr;
}

QString TimelineScene::labelOf(const Span& span) const {
    constexpr std::size_t longest = 300; // a kernel's name can have thousands of characters
    const Row* row = rowOf(span);
    if (span.kind == SpanKind::Module && row && !row->path.empty())
        return qtText(run->trace && !run->trace->match ? lastName(row->path) : row->path);
    return qtText(shortOperatorName(timeline->nameOf(span)).substr(0, longest));
}

QString TimelineScene::describe(SpanPlace place) const {
    const Span& span = timeline->at(place);
    QStringList facts{qtText(nameOf(span.kind)),
                      QObject::tr("%1, from %2").arg(lengthText(span.duration), lengthText(span.start))};
    if (span.phase != Phase::Forward)
        facts << qtText(nameOf(span.phase));
    if (const Row* row = rowOf(span); row && !row->path.empty())
        facts << QObject::tr("in %1").arg(qtText(row->path));
    if (const OperatorWork* work = span.work ? &timeline->works[span.work] : nullptr; work && work->costs.flops > 0)
        facts << QObject::tr("%1 FLOPs on %2")
                     .arg(qtText(countText(static_cast<double>(work->costs.flops))), qtText(shapesText(work->inputs)));
    QStringList lines{labelOf(span), facts.join(" · ")};
    if (timeline->tracks[place.track].device && span.link) {
        const Span& launch = timeline->at(span.link);
        lines << QObject::tr("Launched %1 earlier by %2%3, on %4")
                     .arg(lengthText(std::max<Nanoseconds>(0, span.start - launch.start)), labelOf(launch),
                          launch.link ? QObject::tr(" in %1").arg(labelOf(timeline->at(launch.link))) : QString(),
                          qtText(timeline->tracks[span.link.track].title));
    } else if (timeline->tracks[place.track].device) {
        lines << QObject::tr("Its launch is not in the trace.");
    }
    return lines.join('\n');
}

SpanFilter TimelineScene::filterFor(const QString& text) const {
    const std::string wanted = lowercase(text.trimmed().toStdString());
    SpanFilter filter;
    for (const std::string& name : timeline->names)
        filter.names.push_back(contains(lowercase(name), wanted));
    for (const RowIndex row : rows)
        filter.layers.push_back(contains(lowercase(run->layers[row].path), wanted));
    return filter;
}

SpanPlace TimelineScene::firstOfLayer(const std::string& path) const {
    const RowIndex row = run->layerAt(path);
    return row ? firstSpans[row] : SpanPlace();
}

} // namespace layerscope
