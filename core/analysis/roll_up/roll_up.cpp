#include "core/analysis/roll_up/roll_up.h"

#include "core/analysis/costs/statistics.h"

#include <tuple>

namespace layerscope {
namespace {

std::uint64_t keyOf(std::uint32_t first, std::uint32_t second) {
    return std::uint64_t{first} << 32 | second;
}

} // namespace

class RollUp::RowMaker {
public:
    RowMaker(const RollUp& tallies, Run& run, const std::vector<std::string>& names, const Basis& basis)
        : m_tallies(tallies), m_run(run), m_names(names), m_basis(basis), m_own(run.layers.size()),
          m_total(run.layers.size()), m_hasOperators(run.layers.size()), m_uses(groupsOf(tallies.m_uses)) {
        for (const Group& group : m_uses) {
            for (const auto& [row, use] : group.parts) {
                m_own[row] += *use;
                m_hasOperators[row] = true;
            }
        }
        for (std::size_t row = run.layers.size(); row-- > 0;) {
            m_total[row] += m_own[row] += tallies.m_layers[row].own;
            if (const RowIndex parent = run.layers[row].parent)
                m_total[parent] += m_total[row];
        }
    }

    void fillLayers() {
        m_run.flatLayers.clear();
        for (Row& row : m_run.layers) {
            const LayerTally& layer = m_tallies.m_layers[row.layer];
            const Tally& total = m_total[row.layer];
            const Tally& own = m_own[row.layer];
            const bool isKnown =
                m_basis.source != Source::Nothing && !(layer.isUntraced && layer.calls == 0 && total.isIdle());
            // A container such as a ModuleList is never called, though its children are.
            const bool hasCalls = isKnown && (layer.calls > 0 || total.isIdle());
            row.calls = hasCalls ? std::optional(callsPerPass(layer.calls)) : std::nullopt;
            const auto fill = [&](Row& each, const Tally& tally) {
                each.sizes = m_run.model ? std::optional(tally.sizes) : std::nullopt;
                if (isKnown)
                    setFigures(each, tally, own);
                if (each.backward && !isOfTimeline())
                    each.backward->savedBytes = tally.savedBytes;
            };
            fill(row, total);
            if (layer.isListed || m_hasOperators[row.layer.place()]) {
                Row& flat = m_run.flatLayers.emplace_back(row);
                flat.parent = {};
                fill(flat, own);
            }
        }
    }

    /// A row for each operator, and under it one for each layer that calls it.
    RowTree operatorRows() const {
        return rowsOf(m_uses, [this](Row& row, Name operation, const Tally& tally, std::optional<Name> layer) {
            if (operation == noOperator)
                row.costs->hasArithmetic = false;
            else
                row.calls = callsPerPass(tally.calls);
            row.layer = layer ? RowIndex(*layer) : RowIndex();
            row.path = layer ? m_run.layers[*layer].path : "";
        });
    }

    /// A row for each operator, and under it one for each of its kernels, the longest first.
    RowTree kernelRows() const {
        std::vector<Group> groups = groupsOf(m_tallies.m_kernels);
        for (Group& group : groups)
            std::ranges::stable_sort(group.parts, std::greater(), [](auto it) { return it.second->nanoseconds(); });
        return rowsOf(groups, [this](Row& row, Name /*operation*/, const Tally& /*tally*/, std::optional<Name> kernel) {
            row.costs->hasArithmetic = false;
            row.path = kernel ? m_names[*kernel] : "";
        });
    }

private:
    using Source = Basis::Source;

    /// One operator, with its tally in each layer or for each kernel.
    struct Group {
        Name operation = 0;
        Tally all;
        std::vector<std::pair<Name, const Tally*>> parts;
    };

    bool isOfTimeline() const { return m_basis.source == Source::Timeline; }

    /// The costliest first: by time in a timeline, and else by FLOPs.
    std::vector<Group> groupsOf(const Tallies& tallies) const {
        std::vector<std::pair<std::uint64_t, const Tally*>> sorted;
        sorted.reserve(tallies.size());
        for (const auto& [key, tally] : tallies)
            sorted.emplace_back(key, &tally);
        std::ranges::sort(sorted);
        std::vector<Group> groups;
        for (const auto& [key, tally] : sorted) {
            if (const auto operation = static_cast<Name>(key >> 32);
                groups.empty() || groups.back().operation != operation)
                groups.push_back({operation});
            groups.back().all += *tally;
            groups.back().parts.emplace_back(static_cast<Name>(key), tally);
        }
        std::ranges::sort(groups, {}, [this](const Group& it) {
            return std::tuple(-it.all.nanoseconds(), -it.all.costs.flops, nameOfOperator(it.operation));
        });
        return groups;
    }

    std::string_view nameOfOperator(Name name) const { return name == noOperator ? noOperatorPath : m_names[name]; }

    template <typename Completion>
    RowTree rowsOf(const std::vector<Group>& groups, const Completion& complete) const {
        RowTree rows;
        for (const Group& group : groups) {
            const auto add = [&](const Tally& tally, RowIndex parent, std::optional<Name> part) {
                Row row{.type = shortOperatorName(std::string(nameOfOperator(group.operation))),
                        .parent = parent,
                        .depth = parent ? 1 : 0};
                setFigures(row, tally, tally);
                row.formula = tally.heaviest ? tally.heaviest->formula : "";
                if (tally.heaviest && parent) {
                    row.inputs = tally.heaviest->inputs;
                    row.outputs = tally.heaviest->outputs;
                }
                complete(row, group.operation, tally, part);
                return rows.add(std::move(row));
            };
            const RowIndex parent = add(group.all, {}, std::nullopt);
            for (const auto& [part, tally] : group.parts)
                add(*tally, parent, part);
        }
        return rows;
    }

    std::int64_t perPass(std::int64_t sum) const {
        return sum / m_basis.passes + (2 * (sum % m_basis.passes) >= m_basis.passes ? 1 : 0);
    }

    /// Something that happened at all is not rounded down to 0.
    std::int64_t callsPerPass(std::int64_t calls) const {
        return std::max(std::min<std::int64_t>(calls, 1), perPass(calls));
    }

    std::optional<Duration> timeOf(const TimeTally& time) const {
        if (m_basis.source == Source::Forecast)
            return time.estimate.duration();
        if (isOfTimeline())
            return Duration{std::max(0.0, time.nanoseconds) / 1e6 / m_basis.passes};
        std::vector<double> ofPasses = time.ofPasses;
        ofPasses.resize(m_basis.timedPasses);
        auto duration = summarise(std::move(ofPasses));
        if (duration)
            duration->milliseconds = time.milliseconds;
        return duration;
    }

    /// What a row's share of the time is by: both passes in a timeline, and else the forward pass.
    double sharedTime(const Tally& tally) const {
        return isOfTimeline() ? tally.nanoseconds() : tally.forward.milliseconds + tally.forward.estimate.milliseconds;
    }

    void setFigures(Row& row, const Tally& tally, const Tally& own) const {
        const Tally& whole = m_total[topRow];
        row.costs = isOfTimeline() ? Costs{.macs = perPass(tally.costs.macs),
                                           .flops = perPass(tally.costs.flops),
                                           .peakBytes = tally.costs.peakBytes,
                                           .uncounted = tally.costs.uncounted,
                                           .hasTraffic = false,
                                           .hasArithmetic = m_basis.hasArithmetic}
                                   : tally.costs;
        row.family = tally.family();
        row.time = timeOf(tally.forward);
        const auto self = timeOf(own.forward);
        row.selfMilliseconds = self ? std::optional(self->milliseconds) : std::nullopt;
        row.timePercent =
            sharedTime(whole) > 0 ? std::optional(100 * (sharedTime(tally) / sharedTime(whole))) : std::nullopt;
        row.bound = (TimeEstimate(tally.forward.estimate) += tally.backward.estimate).bound();
        if (m_basis.hasKernels)
            row.kernels = KernelTotals{tally.kernels, tally.nanoseconds() / 1e6};
        row.peakPercent.reset();
        if (m_run.roof && tally.flopsDone > 0 && tally.forward.nanoseconds > 0)
            row.peakPercent = 100 * (1e9 * tally.flopsDone / tally.forward.nanoseconds) / m_run.roof->flopsPerSecond;
        row.backward.reset();
        if (m_run.training() || whole.backward.nanoseconds > 0)
            row.backward = BackwardCosts{.macs = perPass(tally.backwardMacs),
                                         .flops = perPass(tally.backwardFlops),
                                         .time = timeOf(tally.backward)};
    }

    const RollUp& m_tallies;
    Run& m_run;
    const std::vector<std::string>& m_names;
    const Basis& m_basis;
    /// For each row of the tree: without its children, and with them.
    IndexedList<RowIndex, Tally> m_own;
    IndexedList<RowIndex, Tally> m_total;
    std::vector<bool> m_hasOperators;
    std::vector<Group> m_uses;
};

Tally& RollUp::use(Name operation, RowIndex row) {
    return m_uses[keyOf(operation, row.place())];
}

Tally* RollUp::findUse(Name operation, RowIndex row) {
    const auto found = m_uses.find(keyOf(operation, row.place()));
    return found == m_uses.end() ? nullptr : &found->second;
}

Tally& RollUp::kernel(Name operation, Name kernel) {
    return m_kernels[keyOf(operation, kernel)];
}

void RollUp::fill(Run& run, const std::vector<std::string>& names, const Basis& basis) const {
    RowMaker maker(*this, run, names, basis);
    maker.fillLayers();
    run.operators = maker.operatorRows();
    run.kernels = maker.kernelRows();
}

} // namespace layerscope
