#include "core/analysis/timeline/span_tallies.h"

#include "core/analysis/roll_up/roll_up.h"
#include "core/analysis/timeline/attribution.h"
#include "core/analysis/timeline/time_shares.h"
#include "core/base/units.h"

#include <algorithm>
#include <map>
#include <unordered_map>

namespace layerscope {
namespace {

/// Finds the kernels that an operator has launched.
class LaunchedKernels {
public:
    explicit LaunchedKernels(const Timeline& timeline) {
        for (const Track& track : timeline.tracks) {
            for (const Span& span : track.spans) {
                if (span.isKernel() && span.link)
                    m_byLaunch.emplace(std::pair(span.link.track.place(), timeline.at(span.link).start), &span);
            }
        }
    }

    /// The operator itself, if it has launched none.
    std::vector<const Span*> during(TrackIndex thread, const Span& operation) const {
        std::vector<const Span*> kernels;
        const auto end = m_byLaunch.lower_bound({thread.place(), operation.end()});
        for (auto it = m_byLaunch.lower_bound({thread.place(), operation.start}); it != end; ++it)
            kernels.push_back(it->second);
        return kernels.empty() ? std::vector{&operation} : kernels;
    }

private:
    /// By the thread and the time of their launch.
    std::multimap<std::pair<int, Nanoseconds>, const Span*> m_byLaunch;
};

class SpanTallier {
public:
    SpanTallier(const Timeline& timeline, TimeRange range, Run& run)
        : m_timeline(timeline), m_range(range), m_run(run), m_onGpu(timeline.hasKernels()),
          m_rows(rowsOfLayers(timeline, run)), m_rollUp(run.layers.size()), m_layers(run.layers.size()) {
        for (const Row& row : run.flatLayers) {
            const Sizes sizes = row.sizes.value_or(Sizes());
            m_rollUp.layer(row.layer) = {.own = {.sizes = sizes}, .isListed = sizes.weightBytes > 0};
        }
    }

    void rollUp(int passes) {
        for (const Track& track : m_timeline.tracks) {
            if (track.device)
                addKernels(track);
            else
                addOperators(track);
        }
        if (m_run.roof && m_timeline.hasCosts)
            addFlopsDone();
        if (!m_run.model)
            addShapes();
        m_rollUp.fill(m_run, m_timeline.names,
                      {.source = RollUp::Basis::Source::Timeline,
                       .passes = passes,
                       .hasKernels = m_onGpu,
                       .hasArithmetic = m_timeline.hasCosts});
    }

private:
    struct LayerSpans {
        /// Of the timeline's layer that stands highest among those matched to this row.
        LayerIndex counted;
        /// Its first operator with arithmetic in the forward pass.
        const OperatorWork* first = nullptr;
        bool hasOperatorsBelow = false;
    };

    double overlap(const Span& span) const {
        return static_cast<double>(
            std::max<Nanoseconds>(0, std::min(span.end(), m_range.end) - std::max(span.start, m_range.start)));
    }

    bool startsInRange(const Span& span) const { return span.start >= m_range.start && span.start <= m_range.end; }

    RowIndex rowOf(const Span& span) const { return span.layer ? m_rows[span.layer] : topRow; }

    void addKernels(const Track& stream) {
        for (const Span& kernel : stream.spans) {
            if (!kernel.isKernel() || !(startsInRange(kernel) || overlap(kernel) > 0))
                continue;
            const SpanPlace caller = kernel.link ? m_timeline.at(kernel.link).link : SpanPlace();
            const RollUp::Name name = caller ? m_timeline.at(caller).name : RollUp::noOperator;
            for (Tally* use : {&m_rollUp.use(name, rowOf(kernel)), &m_rollUp.kernel(name, kernel.name)}) {
                use->timeIn(kernel.phase).nanoseconds += overlap(kernel);
                ++use->kernels;
            }
        }
    }

    void addOperators(const Track& thread) {
        std::vector<std::pair<const Span*, Tally*>> open;
        std::size_t sample = 0;
        for (const Span& span : thread.spans) {
            if (!startsInRange(span) && overlap(span) == 0)
                continue;
            if (span.kind == SpanKind::Module && span.phase == Phase::Forward && startsInRange(span))
                addCall(span);
            if (span.kind != SpanKind::Operator || (m_onGpu && !span.launches && !hasArithmetic(span)))
                continue;
            Tally& use = m_rollUp.use(span.name, rowOf(span));
            if (startsInRange(span)) {
                ++use.calls;
                addWork(span, use);
                use.costs.peakBytes = std::max(use.costs.peakBytes, peakDuring(span, sample));
            }
            if (m_onGpu)
                continue;
            while (!open.empty() && !startsWithin(span, *open.back().first))
                open.pop_back();
            use.timeIn(span.phase).nanoseconds += overlap(span);
            if (!open.empty())
                open.back().second->timeIn(open.back().first->phase).nanoseconds -= overlap(span);
            open.emplace_back(&span, &use);
        }
    }

    /// An operator's FLOPs are done at an even rate while its kernels run, or without any while it runs itself.
    void addFlopsDone() {
        const LaunchedKernels launched(m_timeline);
        for (std::size_t track = 0; track < m_timeline.tracks.size(); ++track) {
            for (const Span& span : m_timeline.tracks[track].spans) {
                if (span.kind != SpanKind::Operator || span.phase == Phase::Backward || !hasArithmetic(span))
                    continue;
                double inRange = 0;
                double inAll = 0;
                for (const Span* part : launched.during(TrackIndex(track), span)) {
                    inRange += overlap(*part);
                    inAll += static_cast<double>(part->duration);
                }
                const double share = inAll > 0 ? inRange / inAll : startsInRange(span) ? 1 : 0;
                Tally* known = m_rollUp.findUse(span.name, rowOf(span));
                (known ? *known : m_rollUp.layer(rowOf(span)).own).flopsDone +=
                    share * static_cast<double>(m_timeline.works[span.work].costs.flops);
            }
        }
    }

    bool hasArithmetic(const Span& span) const { return span.work && m_timeline.works[span.work].costs.flops > 0; }

    void addCall(const Span& module) {
        LayerIndex& counted = m_layers[rowOf(module)].counted;
        if (!counted || module.layer < counted)
            counted = module.layer;
        m_rollUp.layer(rowOf(module)).calls += module.layer == counted ? 1 : 0;
    }

    void addWork(const Span& span, Tally& use) {
        for (RowIndex above = m_run.layers[rowOf(span)].parent;
             above && !std::exchange(m_layers[above].hasOperatorsBelow, true);)
            above = m_run.layers[above].parent;
        if (!span.work)
            return;
        const OperatorWork& work = m_timeline.works[span.work];
        use.addCosts({.macs = work.costs.macs, .flops = work.costs.flops, .uncounted = work.costs.uncounted},
                     work.family, span.phase);
        use.heaviest = use.isLighterThan(work.costs) ? &work : use.heaviest;
        if (LayerSpans& layer = m_layers[rowOf(span)];
            !layer.first && span.phase == Phase::Forward && work.costs.flops > 0)
            layer.first = &work;
    }

    /// A trace has no shapes of modules. A module with no operators below it gets those of its own first one.
    void addShapes() {
        for (Row& row : m_run.layers) {
            if (const auto& [counted, first, hasOperatorsBelow] = m_layers[row.layer];
                counted && first && !hasOperatorsBelow) {
                row.inputs.assign(first->inputs.begin(), first->inputs.begin() + (first->inputs.empty() ? 0 : 1));
                row.outputs = first->outputs;
            }
        }
    }

    /// `sample` is where the search starts; operators come in order. 0 where the memory in use is not known.
    std::int64_t peakDuring(const Span& span, std::size_t& sample) const {
        const auto& memory = m_timeline.memory;
        if (memory.empty() || m_timeline.memoryIsRelative)
            return 0;
        while (sample + 1 < memory.size() && memory[sample + 1].time <= span.start)
            ++sample;
        std::int64_t peak = 0;
        for (std::size_t i = sample; i < memory.size() && memory[i].time < std::max(span.end(), span.start + 1); ++i)
            peak = std::max(peak, memory[i].allocatedBytes);
        return peak;
    }

    const Timeline& m_timeline;
    const TimeRange m_range;
    Run& m_run;
    const bool m_onGpu;
    const IndexedList<LayerIndex, RowIndex> m_rows;
    RollUp m_rollUp;
    IndexedList<RowIndex, LayerSpans> m_layers;
};

} // namespace

IndexedList<LayerIndex, RowIndex> rowsOfLayers(const Timeline& timeline, const Run& run) {
    std::unordered_map<std::string_view, RowIndex> byPath;
    for (const Row& row : run.layers)
        byPath.emplace(row.path, row.layer);
    const LayerMatch* match = run.trace && run.trace->match ? &*run.trace->match : nullptr;
    IndexedList<LayerIndex, RowIndex> rows;
    for (std::size_t layer = 0; layer < timeline.layers.size(); ++layer) {
        const auto found =
            byPath.find(match && layer < match->paths.size() ? match->paths[layer] : timeline.layers[layer].path);
        rows.push_back(found == byPath.end() ? topRow : found->second);
    }
    return rows;
}

void rollUpSpans(const Timeline& timeline, TimeRange range, int passes, Run& run) {
    SpanTallier(timeline, range, run).rollUp(passes);
}

Run excerptOf(Run run, const Timeline& timeline, TimeRange range) {
    rollUpSpans(timeline, range, 1, run);
    run.range = range;
    run.notices.insert(
        run.notices.begin(),
        {NoticeCode::Excerpt,
         "The tables are limited to " + timeText(millisecondsIn(range.end - range.start)) + " of the timeline, from " +
             timeText(millisecondsIn(range.start)) + " on" +
             (run.hasKernelTimes() ? ": kernels that run then, and the FLOPs of operators that start then." : "."),
         Remedy::ShowWholeRun});
    if (run.trace && run.trace->shares)
        run.trace->shares = timeSharesOf(timeline, range, 1);
    return run;
}

} // namespace layerscope
