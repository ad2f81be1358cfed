#include "core/analysis/roll_up.h"

#include "core/analysis/costs/experts.h"
#include "core/analysis/costs/operation_costs.h"
#include "core/analysis/costs/repeats.h"
#include "core/analysis/costs/statistics.h"
#include "core/analysis/memory/step_memory.h"
#include "core/analysis/notices.h"
#include "core/base/text.h"
#include "core/model/layers/weight_storage.h"
#include "core/model/tensors/counting.h"

#include <algorithm>
#include <array>
#include <map>

namespace layerscope {
namespace {

void addEach(std::vector<double>& sums, const std::vector<double>& more) {
    sums.resize(std::max(sums.size(), more.size()));
    std::transform(more.begin(), more.end(), sums.begin(), sums.begin(), std::plus());
}

/// The time of some operators in one phase.
struct PassTimes {
    /// Their sum in each timed pass, which gives the spread.
    std::vector<double> ofPasses;
    /// The sum of their medians. Unlike the median of their sums, it adds up over layers, and so agrees with shares.
    double milliseconds = 0;

    void add(const PassTimes& other) {
        addEach(ofPasses, other.ofPasses);
        milliseconds += other.milliseconds;
    }
};

/// The figures that can be summed over operators and layers.
struct Tally {
    Sizes sizes;
    Costs costs;
    std::int64_t operations = 0;
    std::array<std::int64_t, static_cast<std::size_t>(Family::Other) + 1> weightByFamily{};
    PassTimes forwardTimes;
    PassTimes backwardTimes;
    /// A forecast has these instead.
    TimeEstimate estimate;
    TimeEstimate backwardEstimate;
    BackwardCosts backward;
    std::int64_t savedBytes = 0;

    void add(const CountedOperation& counted, std::int64_t repeats) {
        operations += repeats;
        const Costs all = counted.costs.repeated(repeats);
        if (counted.operation->phase == Phase::Forward) {
            costs += all;
            weightByFamily.at(static_cast<std::size_t>(counted.family)) += all.flops;
            return;
        }
        costs += {.peakBytes = all.peakBytes, .uncounted = all.uncounted};
        addBackward(all.macs, all.flops);
    }

    void addBackward(std::int64_t macs, std::int64_t flops) {
        backward.macs = checkedSum(backward.macs, macs);
        backward.flops = checkedSum(backward.flops, flops);
        checkedSum(costs.flops, backward.flops); // a step's rate is made from both
    }

    Tally& operator+=(const Tally& other) {
        sizes += other.sizes;
        costs += other.costs;
        operations += other.operations;
        std::transform(other.weightByFamily.begin(), other.weightByFamily.end(), weightByFamily.begin(),
                       weightByFamily.begin(), std::plus());
        forwardTimes.add(other.forwardTimes);
        backwardTimes.add(other.backwardTimes);
        estimate += other.estimate;
        backwardEstimate += other.backwardEstimate;
        addBackward(other.backward.macs, other.backward.flops);
        savedBytes = checkedSum(savedBytes, other.savedBytes);
        return *this;
    }

    Family family() const {
        const auto* heaviest = std::max_element(weightByFamily.begin(), weightByFamily.end());
        return *heaviest > 0 ? static_cast<Family>(heaviest - weightByFamily.begin()) : Family::Other;
    }
};

/// One layer's calls of one kind of operator.
struct OperatorUse {
    std::string name;
    Tally tally;
    const CountedOperation* first = nullptr;
};

struct LayerTally {
    Tally own;
    Tally total;
    std::int64_t calls = 0;
    std::optional<std::int64_t> firstCall;
    CallShapes shapes;
    std::vector<OperatorUse> operators;
    std::vector<LayerIndex> children;
    RowIndex row;

    OperatorUse& use(const std::string& name) {
        const auto known = std::find_if(operators.begin(), operators.end(), [&](auto& it) { return it.name == name; });
        return known != operators.end() ? *known : operators.emplace_back(OperatorUse{name});
    }
};

Sizes sizesOf(const Layer& layer, const Conditions& conditions) {
    const auto convertedTo = conditions.converted ? std::optional(conditions.precision) : std::nullopt;
    Sizes sizes;
    for (const auto& weight : layer.weights) {
        if (!weight.sharedWith.empty())
            continue;
        const std::int64_t elements = weight.spec.elements();
        (weight.buffer ? sizes.buffers : sizes.params) += elements;
        sizes.pruned += weight.buffer ? 0 : weight.pruned;
        sizes.weightBytes += heldBytes(weight, convertedTo);
    }
    return sizes;
}

class RunBuilder {
public:
    RunBuilder(std::shared_ptr<const Model> model, std::optional<Execution> execution)
        : m_run{.file = model->file, .model = std::move(model), .execution = std::move(execution)},
          m_layers(m_run.model->tree.layers()), m_tallies(m_layers.size()) {
        if (m_run.execution)
            m_run.origin = m_run.execution->conditions.device.kind == DeviceKind::Meta ? Origin::Dry : Origin::Measured;
        for (std::size_t i = 1; i < m_layers.size(); ++i)
            m_tallies[m_layers[i].parent].children.emplace_back(i);
        putInTreeOrder(topLayer);
    }

    void addTrace(const OperatorLog& operatorLog) {
        const Dataflow dataflow(operatorLog);
        auto shapes = callShapes(operatorLog, dataflow);
        const auto repeats = operationRepeats(operatorLog);
        const auto ofCalls = callRepeats(operatorLog, repeats);
        for (std::size_t call = 0; call < operatorLog.calls.size(); ++call) {
            LayerTally& layer = tallyOf(operatorLog.calls[call].path);
            if (!layer.firstCall) {
                layer.firstCall = call;
                layer.shapes = std::move(shapes[call]);
            }
            layer.calls += ofCalls[call];
        }
        m_counted = countOperations(operatorLog, dataflow);
        for (const auto& counted : m_counted) {
            OperatorUse& use = tallyOf(operatorLog.calls.at(counted.operation->call).path).use(counted.operation->name);
            if (!use.first || (use.first->costs.flops == 0 && counted.costs.flops > 0))
                use.first = &counted;
            use.tally.add(counted, repeats[counted.operation - operatorLog.operations.data()]);
        }
        m_operatorLog = &operatorLog;
        IndexedList<CallIndex, RowIndex> rows;
        for (const LayerCall& call : operatorLog.calls)
            rows.push_back(tallyOf(call.path).row);
        StepMemory step = stepMemory(operatorLog, rows);
        for (std::size_t call = 0; call < step.savedBytesByCall.size(); ++call)
            tallyOf(operatorLog.calls[call].path).own.savedBytes +=
                checkedProduct(step.savedBytesByCall[call], ofCalls[call]);
        m_run.step = std::move(step.moments);
        if (const std::int64_t idle = idleExpertParams(operatorLog); idle > 0)
            m_run.activeParams = m_run.model->tree.params() - idle;
    }

    void addTimings(const Timings& timings) {
        m_passes = timings.latencyMilliseconds.size();
        for (const auto& times : timings.operators) {
            Tally& tally = tallyOf(times.layer).use(times.name).tally;
            PassTimes& sums = times.phase == Phase::Forward ? tally.forwardTimes : tally.backwardTimes;
            addEach(sums.ofPasses, times.milliseconds);
            sums.ofPasses.resize(m_passes);
            sums.milliseconds = median(sums.ofPasses);
        }
    }

    /// After addTrace().
    void addSchedule(const Workload& workload, const Schedule& schedule) {
        m_isScheduled = true;
        for (std::size_t place = 0; place < workload.size(); ++place) {
            const Operation& operation = m_operatorLog->operations.at(workload[place].operation);
            if (!operation.call)
                continue;
            Tally& tally = tallyOf(m_operatorLog->calls.at(operation.call).path).use(operation.name).tally;
            (operation.phase == Phase::Forward ? tally.estimate : tally.backwardEstimate) += schedule.launches[place];
        }
    }

    Run finish() {
        addUp();
        addLayerRows();
        addFlatRows();
        addOperatorRows();
        m_run.notices = noticesFor(m_run);
        return std::move(m_run);
    }

private:
    /// What the index does not list as a layer is charged to the whole model.
    LayerTally& tallyOf(const std::string& path) { return m_tallies[std::max(m_run.model->tree.find(path), topLayer)]; }

    void putInTreeOrder(LayerIndex layer) {
        m_tallies[layer].row = m_order.add(layer);
        for (const LayerIndex child : m_tallies[layer].children)
            putInTreeOrder(child);
    }

    void addUp() {
        const Conditions conditions = m_run.execution.value_or(Execution()).conditions;
        for (std::size_t i = m_layers.size(); i-- > 0;) {
            LayerTally& layer = m_tallies[i];
            layer.own.sizes = sizesOf(m_layers[i], conditions);
            for (const auto& use : layer.operators)
                layer.own += use.tally;
            layer.total += layer.own;
            if (i == 0)
                continue;
            LayerTally& parent = m_tallies[m_layers[i].parent];
            parent.total += layer.total;
            if (layer.firstCall && (!parent.firstCall || layer.firstCall < parent.firstCall))
                parent.firstCall = layer.firstCall;
        }
    }

    std::optional<Duration> timeOf(PassTimes times, const TimeEstimate& estimate) const {
        if (m_isScheduled)
            return estimate.duration();
        times.ofPasses.resize(m_passes);
        auto time = summarise(std::move(times.ofPasses));
        if (time)
            time->milliseconds = times.milliseconds;
        return time;
    }

    void setFigures(Row& row, const Tally& tally, const Tally& own) const {
        if (!m_operatorLog)
            return;
        if (m_run.training()) {
            row.backward = tally.backward;
            row.backward->savedBytes = tally.savedBytes;
            row.backward->time = timeOf(tally.backwardTimes, tally.backwardEstimate);
        }
        row.costs = tally.costs;
        row.family = tally.family();
        row.time = timeOf(tally.forwardTimes, tally.estimate);
        row.bound = (TimeEstimate(tally.estimate) += tally.backwardEstimate).bound();
        if (const auto self = timeOf(own.forwardTimes, own.estimate))
            row.selfMilliseconds = self->milliseconds;
        const Tally& all = m_tallies[topLayer].total;
        if (const double whole = m_isScheduled ? all.estimate.milliseconds : all.forwardTimes.milliseconds;
            row.time && whole > 0)
            row.timePercent = 100 * (row.time->milliseconds / whole);
    }

    void addLayerRows() {
        m_run.layers.reserve(m_order.size());
        for (const LayerIndex index : m_order) {
            const LayerTally& layer = m_tallies[index];
            const RowIndex parent = m_layers[index].parent ? m_tallies[m_layers[index].parent].row : RowIndex();
            Row row{.path = m_layers[index].path,
                    .type = m_layers[index].type,
                    .parent = parent,
                    .depth = parent ? m_run.layers[parent].depth + 1 : 0,
                    .layer = layer.row,
                    .inputs = layer.shapes.inputs,
                    .outputs = layer.shapes.outputs,
                    .sizes = layer.total.sizes,
                    .runOrder = layer.firstCall};
            if (m_layers[index].untraced && layer.calls == 0 && layer.total.operations == 0) {
                m_run.layers.push_back(std::move(row));
                continue;
            }
            // A container such as a ModuleList is never called, though its children are.
            if (m_operatorLog && (layer.calls > 0 || layer.total.operations == 0))
                row.calls = layer.calls;
            setFigures(row, layer.total, layer.own);
            m_run.layers.push_back(std::move(row));
        }
    }

    void addFlatRows() {
        for (const LayerIndex index : m_order) {
            const LayerTally& layer = m_tallies[index];
            if (layer.operators.empty() && m_layers[index].weights.empty())
                continue;
            Row row = m_run.layers[layer.row];
            row.parent = {};
            row.sizes = layer.own.sizes;
            if (row.costs)
                setFigures(row, layer.own, layer.own);
            m_run.flatLayers.push_back(std::move(row));
        }
    }

    Row operatorRow(const OperatorUse& use) const {
        Row row{.type = shortOperatorName(use.name), .calls = use.tally.operations};
        setFigures(row, use.tally, use.tally);
        if (row.backward)
            row.backward->savedBytes.reset(); // saved bytes are known per layer, not per operator
        if (use.first)
            row.formula = use.first->formula;
        return row;
    }

    static void setShapes(Row& row, const Operation& operation) {
        for (const auto& argument : operation.arguments) {
            for (const auto& input : argument.tensors)
                row.inputs.push_back(input.spec);
        }
        for (const auto& output : operation.outputs)
            row.outputs.push_back(output.spec);
    }

    void addOperatorRows() {
        struct Group {
            OperatorUse all;
            std::vector<std::pair<RowIndex, const OperatorUse*>> uses;
        };
        std::map<std::string, Group> byName;
        for (const LayerIndex index : m_order) {
            for (const auto& use : m_tallies[index].operators) {
                Group& group = byName[use.name];
                group.all.name = use.name;
                group.all.tally += use.tally;
                if (!group.all.first || (use.first && use.first->costs.flops > group.all.first->costs.flops))
                    group.all.first = use.first;
                group.uses.emplace_back(m_tallies[index].row, &use);
            }
        }
        std::vector<const Group*> groups;
        groups.reserve(byName.size());
        for (const auto& [name, group] : byName)
            groups.push_back(&group);
        std::stable_sort(groups.begin(), groups.end(),
                         [](auto* a, auto* b) { return a->all.tally.costs.flops > b->all.tally.costs.flops; });

        for (const Group* group : groups) {
            const RowIndex parent = m_run.operators.add(operatorRow(group->all));
            for (const auto& [layer, use] : group->uses) {
                Row& row = m_run.operators.emplace_back(operatorRow(*use));
                row.path = m_run.layers[layer].path;
                row.parent = parent;
                row.depth = 1;
                row.layer = layer;
                if (use->first)
                    setShapes(row, *use->first->operation);
            }
        }
    }

    Run m_run;
    const Layers& m_layers;
    IndexedList<LayerIndex, LayerTally> m_tallies;
    /// The layer of each row of the tree.
    IndexedList<RowIndex, LayerIndex> m_order;
    const OperatorLog* m_operatorLog = nullptr;
    std::vector<CountedOperation> m_counted;

    std::size_t m_passes = 0;
    bool m_isScheduled = false;
};

} // namespace

Run inspectionRun(std::shared_ptr<const Model> model) {
    Run run = RunBuilder(std::move(model), std::nullopt).finish();
    if (run.model->kind == FileKind::Blueprint) // it has not been built yet
        run.layers[topRow].sizes.reset();
    return run;
}

Run startedRun(std::shared_ptr<const Model> model, const Conditions& conditions) {
    return RunBuilder(std::move(model), Execution{.conditions = conditions}).finish();
}

Run profileRun(std::shared_ptr<const Model> model, const OperatorLog& operatorLog, const Timings* timings) {
    Execution execution{.conditions = operatorLog.conditions};
    if (timings) {
        execution.latency = summarise(timings->latencyMilliseconds);
        execution.weightMove = summarise(timings->weightMoveMilliseconds);
        execution.inputMove = summarise(timings->inputMoveMilliseconds);
        execution.warmup = timings->warmup;
        execution.clock = timings->clock;
        execution.otherLoad = timings->otherLoad;
        execution.repeat = static_cast<int>(timings->latencyMilliseconds.size());
    }
    RunBuilder builder(std::move(model), std::move(execution));
    builder.addTrace(operatorLog);
    if (timings)
        builder.addTimings(*timings);
    return builder.finish();
}

Run scheduledRun(std::shared_ptr<const Model> model, const OperatorLog& operatorLog, const Workload& workload,
                 const Schedule& schedule) {
    RunBuilder builder(std::move(model),
                       Execution{.conditions = operatorLog.conditions, .latency = schedule.whole.duration()});
    builder.addTrace(operatorLog);
    builder.addSchedule(workload, schedule);
    Run run = builder.finish();
    if (!run.training()) // the first row is then all of it, and has the narrower range of a whole model
        run.layers[topRow].time = run.latency();
    return run;
}

} // namespace layerscope
