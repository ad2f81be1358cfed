#include "core/analysis/timeline/tabulate.h"

#include "core/analysis/timeline/attribution.h"
#include "core/analysis/timeline/time_shares.h"
#include "core/base/units.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <unordered_map>

namespace layerscope {
namespace {

/// In floating point, since the sums over a long trace can pass any integer.
struct PhaseSums {
    double nanoseconds = 0;
    double macs = 0;
    double flops = 0;
    /// The FLOPs that are done in those nanoseconds. They differ from `flops` where a range cuts through an operator,
    /// or between it and its kernels.
    double flopsDone = 0;
};

struct SpanSums {
    PhaseSums forward;
    PhaseSums backward;
    std::int64_t calls = 0;
    std::int64_t kernels = 0;
    std::int64_t peakBytes = 0;
    std::set<std::string> uncounted;
    /// The work with the most FLOPs, and the first and the last of the forward pass.
    const SpanWork* heaviest = nullptr;

    PhaseSums& of(Phase phase) { return phase == Phase::Backward ? backward : forward; }
    double nanoseconds() const { return forward.nanoseconds + backward.nanoseconds; }

    void add(const SpanWork& work, Phase phase) {
        of(phase).macs += static_cast<double>(work.costs.macs);
        of(phase).flops += static_cast<double>(work.costs.flops);
        uncounted.insert(work.costs.uncounted.begin(), work.costs.uncounted.end());
        keepIfHeavier(&work);
    }

    void keepIfHeavier(const SpanWork* work) {
        if (work && (!heaviest || work->costs.flops > heaviest->costs.flops))
            heaviest = work;
    }

    SpanSums& operator+=(const SpanSums& other) {
        for (const auto part : {&SpanSums::forward, &SpanSums::backward}) {
            (this->*part).nanoseconds += (other.*part).nanoseconds;
            (this->*part).macs += (other.*part).macs;
            (this->*part).flops += (other.*part).flops;
            (this->*part).flopsDone += (other.*part).flopsDone;
        }
        calls += other.calls;
        kernels += other.kernels;
        peakBytes = std::max(peakBytes, other.peakBytes);
        uncounted.insert(other.uncounted.begin(), other.uncounted.end());
        keepIfHeavier(other.heaviest);
        return *this;
    }
};

/// The name of the operator of kernels that have none.
constexpr std::uint32_t noOperator = std::numeric_limits<std::uint32_t>::max();

std::uint64_t pairKey(std::uint32_t first, std::uint32_t second) {
    return std::uint64_t{first} << 32 | second;
}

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

class Tabulator {
public:
    Tabulator(const Timeline& timeline, TimeRange range, int passes, Run& run)
        : m_timeline(timeline), m_range(range), m_passes(passes), m_run(run), m_onGpu(timeline.hasKernels()),
          m_rows(rowsOfLayers(timeline, run)), m_layers(run.layers.size()) {}

    void run() {
        for (const Track& track : m_timeline.tracks) {
            if (track.device)
                addKernels(track);
            else
                addOperators(track);
        }
        if (m_run.roof)
            addFlopsDone();
        for (const auto& [key, sums] : m_uses) {
            m_layers[static_cast<std::uint32_t>(key)].own += sums;
            m_hasBackward |= sums.backward.nanoseconds > 0;
        }
        fillTree();
        fillByOperator(m_uses, m_run.operators, false);
        fillByOperator(m_kernels, m_run.kernels, true);
    }

private:
    struct LayerSums {
        SpanSums own;
        SpanSums total;
        /// Of the timeline's layer that stands highest among those matched to this row.
        LayerIndex counted;
        std::int64_t calls = 0;
        /// Of its first call, with its children.
        const SpanWork* first = nullptr;
    };

    double overlap(const Span& span) const {
        return static_cast<double>(
            std::max<Nanoseconds>(0, std::min(span.end(), m_range.end) - std::max(span.start, m_range.start)));
    }

    bool startsInRange(const Span& span) const { return span.start >= m_range.start && span.start <= m_range.end; }

    RowIndex rowOf(const Span& span) const { return span.layer ? m_rows[span.layer] : topRow; }

    SpanSums& use(std::uint32_t name, const Span& span) { return m_uses[pairKey(name, rowOf(span).place())]; }

    void addKernels(const Track& stream) {
        for (const Span& kernel : stream.spans) {
            if (!kernel.isKernel() || !(startsInRange(kernel) || overlap(kernel) > 0))
                continue;
            const SpanPlace caller = kernel.link ? m_timeline.at(kernel.link).link : SpanPlace();
            const std::uint32_t name = caller ? m_timeline.at(caller).name : noOperator;
            for (SpanSums* sums : {&use(name, kernel), &m_kernels[pairKey(name, kernel.name)]}) {
                sums->of(kernel.phase).nanoseconds += overlap(kernel);
                ++sums->kernels;
            }
        }
    }

    void addOperators(const Track& thread) {
        std::vector<std::pair<const Span*, SpanSums*>> open;
        std::size_t sample = 0;
        for (const Span& span : thread.spans) {
            if (!startsInRange(span) && overlap(span) == 0)
                continue;
            if (span.kind == SpanKind::Module && span.phase == Phase::Forward && startsInRange(span))
                addCall(span);
            if (span.kind != SpanKind::Operator || (m_onGpu && !span.launches && !hasArithmetic(span)))
                continue;
            SpanSums& sums = use(span.name, span);
            if (startsInRange(span)) {
                ++sums.calls;
                addWork(span, sums);
                sums.peakBytes = std::max(sums.peakBytes, peakDuring(span, sample));
            }
            if (m_onGpu)
                continue;
            while (!open.empty() && !startsWithin(span, *open.back().first))
                open.pop_back();
            sums.of(span.phase).nanoseconds += overlap(span);
            if (!open.empty())
                open.back().second->of(open.back().first->phase).nanoseconds -= overlap(span);
            open.emplace_back(&span, &sums);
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
                const auto known = m_uses.find(pairKey(span.name, rowOf(span).place()));
                SpanSums& sums = known == m_uses.end() ? m_layers[rowOf(span)].own : known->second;
                sums.forward.flopsDone += share * static_cast<double>(m_timeline.works[span.work].costs.flops);
            }
        }
    }

    bool hasArithmetic(const Span& span) const { return span.work && m_timeline.works[span.work].costs.flops > 0; }

    void addCall(const Span& module) {
        LayerSums& layer = m_layers[rowOf(module)];
        if (!layer.counted || module.layer < layer.counted)
            layer.counted = module.layer;
        layer.calls += module.layer == layer.counted ? 1 : 0;
    }

    void addWork(const Span& span, SpanSums& sums) {
        if (!span.work)
            return;
        const SpanWork& work = m_timeline.works[span.work];
        sums.add(work, span.phase);
        if (LayerSums& layer = m_layers[rowOf(span)];
            !layer.first && span.phase == Phase::Forward && work.costs.flops > 0)
            layer.first = &work;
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

    std::int64_t perPass(double sum) const { return std::llround(std::clamp(sum / m_passes, 0.0, 1e18)); }
    double millisecondsPerPass(double nanoseconds) const { return std::max(0.0, nanoseconds) / 1e6 / m_passes; }
    /// Something that happened at all is not rounded down to 0.
    std::int64_t callsPerPass(std::int64_t calls) const {
        return std::max<std::int64_t>(std::min<std::int64_t>(calls, 1), perPass(static_cast<double>(calls)));
    }

    void setFigures(Row& row, const SpanSums& sums, const SpanSums& own, bool withCosts) const {
        row.time = Duration{millisecondsPerPass(sums.forward.nanoseconds)};
        row.selfMilliseconds = millisecondsPerPass(own.forward.nanoseconds);
        const double whole = m_layers[topRow].total.nanoseconds();
        row.timePercent = whole > 0 ? std::optional(100 * sums.nanoseconds() / whole) : std::nullopt;
        row.kernels = m_onGpu ? std::optional(KernelTotals{sums.kernels, sums.nanoseconds() / 1e6}) : std::nullopt;
        row.family = sums.heaviest && sums.heaviest->costs.flops > 0 ? sums.heaviest->family : Family::Other;
        const bool counted = withCosts && m_timeline.hasCosts;
        row.bound.reset(); // a timeline has no bytes read or written
        row.peakPercent.reset();
        if (m_run.roof && counted && sums.forward.flopsDone > 0 && sums.forward.nanoseconds > 0)
            row.peakPercent =
                100 * (1e9 * sums.forward.flopsDone / sums.forward.nanoseconds) / m_run.roof->flopsPerSecond;
        row.costs = Costs{.macs = perPass(sums.forward.macs),
                          .flops = perPass(sums.forward.flops),
                          .peakBytes = sums.peakBytes,
                          .uncounted = sums.uncounted,
                          .hasTraffic = false,
                          .hasArithmetic = counted};
        row.backward.reset();
        if (m_hasBackward || m_run.training())
            row.backward = BackwardCosts{.macs = perPass(sums.backward.macs),
                                         .flops = perPass(sums.backward.flops),
                                         .time = Duration{millisecondsPerPass(sums.backward.nanoseconds)}};
    }

    void fillTree() {
        RowTree& rows = m_run.layers;
        for (std::size_t place = rows.size(); place-- > 0;) {
            m_layers[place].total += m_layers[place].own;
            if (rows[place].parent)
                m_layers[rows[place].parent].total += m_layers[place].total;
        }
        std::unordered_map<int, std::optional<Sizes>> ownSizes;
        for (const Row& row : m_run.flatLayers)
            ownSizes[row.layer.place()] = row.sizes;
        m_run.flatLayers.clear();
        for (Row& row : rows) {
            const LayerSums& layer = m_layers[row.layer];
            setFigures(row, layer.total, layer.own, true);
            row.calls = layer.counted ? std::optional(callsPerPass(layer.calls)) : std::nullopt;
            // A trace has no shapes of modules. Those of a layer with one operator are that operator's.
            if (layer.first && !m_run.model && layer.total.calls == layer.own.calls && layer.counted) {
                row.inputs.assign(layer.first->inputs.begin(),
                                  layer.first->inputs.begin() + (layer.first->inputs.empty() ? 0 : 1));
                row.outputs = layer.first->outputs;
            }
            if (layer.own.calls == 0 && layer.own.kernels == 0 && layer.own.nanoseconds() == 0)
                continue;
            Row& flat = m_run.flatLayers.emplace_back(row);
            flat.parent = {};
            flat.sizes = ownSizes[row.layer.place()];
            setFigures(flat, layer.own, layer.own, true);
        }
    }

    /// A row for each operator, the costliest first, and under it one for each layer or kernel.
    void fillByOperator(const std::unordered_map<std::uint64_t, SpanSums>& uses, RowTree& table, bool ofKernels) const {
        using Uses = std::vector<std::pair<std::uint32_t, const SpanSums*>>;
        std::map<std::uint32_t, std::pair<SpanSums, Uses>> groups;
        for (const auto& [key, sums] : uses) {
            auto& [all, each] = groups[static_cast<std::uint32_t>(key >> 32)];
            all += sums;
            each.emplace_back(static_cast<std::uint32_t>(key), &sums);
        }
        std::vector<std::uint32_t> order;
        order.reserve(groups.size());
        for (const auto& group : groups)
            order.push_back(group.first);
        std::stable_sort(order.begin(), order.end(),
                         [&](auto a, auto b) { return groups[a].first.nanoseconds() > groups[b].first.nanoseconds(); });
        table.clear();
        for (const std::uint32_t name : order) {
            auto& [all, each] = groups[name];
            std::sort(each.begin(), each.end(), [&](const auto& a, const auto& b) {
                return std::pair(ofKernels ? -a.second->nanoseconds() : 0, a.first) <
                       std::pair(ofKernels ? -b.second->nanoseconds() : 0, b.first);
            });
            const RowIndex parent = table.add(operatorRow(name, all, ofKernels));
            for (const auto& [second, sums] : each) {
                Row& row = table.emplace_back(operatorRow(name, *sums, ofKernels));
                row.parent = parent;
                row.depth = 1;
                row.layer = ofKernels ? RowIndex() : RowIndex(second);
                row.path = ofKernels ? m_timeline.names[second] : m_run.layers[second].path;
                if (sums->heaviest) {
                    row.inputs = sums->heaviest->inputs;
                    row.outputs = sums->heaviest->outputs;
                }
            }
        }
    }

    Row operatorRow(std::uint32_t name, const SpanSums& sums, bool ofKernels) const {
        Row row{.type = name == noOperator ? std::string(noOperatorPath) : shortOperatorName(m_timeline.names[name])};
        if (!ofKernels && name != noOperator)
            row.calls = callsPerPass(sums.calls);
        setFigures(row, sums, sums, !ofKernels && name != noOperator);
        row.formula = sums.heaviest ? sums.heaviest->formula : "";
        return row;
    }

    const Timeline& m_timeline;
    const TimeRange m_range;
    const int m_passes;
    Run& m_run;
    const bool m_onGpu;
    bool m_hasBackward = false;
    const IndexedList<LayerIndex, RowIndex> m_rows;
    IndexedList<RowIndex, LayerSums> m_layers;
    /// By an operator's name and a row, and by an operator's and a kernel's name.
    std::unordered_map<std::uint64_t, SpanSums> m_uses;
    std::unordered_map<std::uint64_t, SpanSums> m_kernels;
};

void addRows(const IndexedList<LayerIndex, TimelineLayer>& layers,
             const IndexedList<LayerIndex, std::vector<LayerIndex>>& children, LayerIndex layer, RowIndex parent,
             RowTree& rows) {
    const RowIndex row = rows.add({.path = layers[layer].path,
                                   .type = layers[layer].type,
                                   .parent = parent,
                                   .depth = parent ? rows[parent].depth + 1 : 0,
                                   .layer = RowIndex(rows.size())});
    for (const LayerIndex child : children[layer])
        addRows(layers, children, child, row, rows);
}

} // namespace

RowTree rowsOf(const IndexedList<LayerIndex, TimelineLayer>& layers) {
    IndexedList<LayerIndex, std::vector<LayerIndex>> children(layers.size());
    for (std::size_t layer = 1; layer < layers.size(); ++layer)
        children[layers[layer].parent].emplace_back(layer);
    // The rows in brackets come after the modules.
    std::stable_partition(children[0].begin(), children[0].end(),
                          [&](LayerIndex it) { return !layers[it].type.empty(); });
    RowTree rows;
    addRows(layers, children, topLayer, {}, rows);
    return rows;
}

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

void tabulate(const Timeline& timeline, TimeRange range, int passes, Run& run) {
    Tabulator(timeline, range, passes, run).run();
}

Run excerptOf(Run run, const Timeline& timeline, TimeRange range) {
    tabulate(timeline, range, 1, run);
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
