#include "core/analysis/model_run.h"

#include "core/analysis/costs/experts.h"
#include "core/analysis/costs/operation_costs.h"
#include "core/analysis/costs/repeats.h"
#include "core/analysis/costs/statistics.h"
#include "core/analysis/idle_parts.h"
#include "core/analysis/memory/step_memory.h"
#include "core/analysis/notices.h"
#include "core/analysis/roll_up/roll_up.h"
#include "core/model/layers/weight_storage.h"
#include "core/model/tensors/counting.h"

#include <algorithm>
#include <deque>
#include <unordered_map>

namespace layerscope {
namespace {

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
          m_rollUp(m_run.model->tree.layers().size()) {
        const Conditions conditions = m_run.execution.value_or(Execution()).conditions;
        if (m_run.execution)
            m_run.origin = conditions.device.kind == DeviceKind::Meta ? Origin::Dry : Origin::Measured;
        const Layers& layers = m_run.model->tree.layers();
        LayerRows tree = layerRowsOf(layers);
        m_run.layers = std::move(tree.rows);
        m_rowOf = std::move(tree.rowOf);
        for (std::size_t place = 0; place < layers.size(); ++place) {
            m_rollUp.layer(m_rowOf[place]) = {.own = {.sizes = sizesOf(layers[place], conditions)},
                                              .isListed = !layers[place].weights.empty(),
                                              .isUntraced = layers[place].untraced};
        }
    }

    void addOperators(const OperatorLog& operatorLog) {
        m_basis.source = RollUp::Basis::Source::Passes;
        const Dataflow dataflow(operatorLog);
        const auto repeats = operationRepeats(operatorLog);
        addCalls(operatorLog, callShapes(operatorLog, dataflow), callRepeats(operatorLog, repeats));
        const std::vector<CountedOperation> operations = countOperations(operatorLog, dataflow);
        const ExpertRouting routing(operatorLog, operations);
        for (const CountedOperation& asRun : operations) {
            const CountedOperation counted = routing.routed(asRun);
            const std::int64_t times = repeats[counted.operation - operatorLog.operations.data()];
            Tally& use = useOf(*counted.operation);
            use.calls += times;
            use.addCosts(counted.costs.repeated(times), counted.family, counted.operation->phase);
            if (use.isLighterThan(counted.costs))
                use.heaviest = &m_heaviest.emplace_back(workOf(counted));
        }
        if (const std::int64_t idle = routing.idleParams(); idle > 0)
            m_run.activeParams = m_run.model->tree.params() - idle;
    }

    void addTimings(const Timings& timings) {
        m_basis.timedPasses = timings.latencyMilliseconds.size();
        for (const OperatorTimes& times : timings.operators) {
            Tally& use = m_rollUp.use(nameFor(times.name), rowAt(times.layer));
            TimeTally& time = times.phase == Phase::Forward ? use.forward : use.backward;
            time.addPasses(times.milliseconds);
            time.ofPasses.resize(m_basis.timedPasses);
            time.milliseconds = median(time.ofPasses);
        }
    }

    /// After addOperators() of the same log.
    void addSchedule(const OperatorLog& operatorLog, const Workload& workload, const Schedule& schedule) {
        m_basis.source = RollUp::Basis::Source::Forecast;
        for (std::size_t place = 0; place < workload.size(); ++place) {
            if (const Operation& operation = operatorLog.operations.at(workload[place].operation); operation.call) {
                Tally& use = useOf(operation);
                (operation.phase == Phase::Forward ? use.forward : use.backward).estimate += schedule.launches[place];
            }
        }
    }

    Run finish() {
        m_rollUp.fill(m_run, m_names, m_basis);
        clearIdleParts(m_run);
        m_run.notices = noticesFor(m_run);
        return std::move(m_run);
    }

private:
    /// What the index does not list as a layer is charged to the whole model.
    RowIndex rowAt(const std::string& path) const { return m_rowOf[std::max(m_run.model->tree.find(path), topLayer)]; }

    RollUp::Name nameFor(const std::string& name) {
        const auto [known, isNew] = m_nameOf.try_emplace(name, m_names.size());
        if (isNew)
            m_names.push_back(name);
        return known->second;
    }

    Tally& useOf(const Operation& operation) {
        return m_rollUp.use(nameFor(operation.name), m_rowOfCall.at(operation.call));
    }

    /// `repeats` says how many calls each stands for.
    void addCalls(const OperatorLog& operatorLog, std::vector<CallShapes> shapes,
                  const IndexedList<CallIndex, std::int64_t>& repeats) {
        std::vector<bool> hasShapes(m_run.layers.size());
        for (std::size_t call = 0; call < operatorLog.calls.size(); ++call) {
            const RowIndex row = m_rowOfCall.emplace_back(rowAt(operatorLog.calls[call].path));
            m_rollUp.layer(row).calls += repeats[call];
            if (!hasShapes[row.place()]) {
                hasShapes[row.place()] = true;
                m_run.layers[row].inputs = std::move(shapes[call].inputs);
                m_run.layers[row].outputs = std::move(shapes[call].outputs);
            }
            for (RowIndex above = row; above && !m_run.layers[above].runOrder; above = m_run.layers[above].parent)
                m_run.layers[above].runOrder = call;
        }
        StepMemory step = stepMemory(operatorLog, m_rowOfCall);
        for (std::size_t call = 0; call < step.savedBytesByCall.size(); ++call)
            m_rollUp.layer(m_rowOfCall[call]).own.savedBytes +=
                checkedProduct(step.savedBytesByCall[call], repeats[call]);
        m_run.step = std::move(step.moments);
    }

    Run m_run;
    RollUp m_rollUp;
    RollUp::Basis m_basis;
    IndexedList<LayerIndex, RowIndex> m_rowOf;
    IndexedList<CallIndex, RowIndex> m_rowOfCall;
    std::vector<std::string> m_names;
    std::unordered_map<std::string, RollUp::Name> m_nameOf;
    /// What the tallies point to.
    std::deque<OperatorWork> m_heaviest;
};

} // namespace

Run inspectionRun(std::shared_ptr<const Model> model) {
    Run run = RunBuilder(std::move(model), std::nullopt).finish();
    if (run.model->isOnlyNamed()) // it has not been built yet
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
    builder.addOperators(operatorLog);
    if (timings)
        builder.addTimings(*timings);
    return builder.finish();
}

Run scheduledRun(std::shared_ptr<const Model> model, const OperatorLog& operatorLog, const Workload& workload,
                 const Schedule& schedule) {
    RunBuilder builder(std::move(model),
                       Execution{.conditions = operatorLog.conditions, .latency = schedule.whole.duration()});
    builder.addOperators(operatorLog);
    builder.addSchedule(operatorLog, workload, schedule);
    Run run = builder.finish();
    if (!run.training()) // the first row is then all of it, and has the narrower range of a whole model
        run.layers[topRow].time = run.latency();
    return run;
}

} // namespace layerscope
