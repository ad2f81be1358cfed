#include "core/engine/training/simulation.h"

#include "core/base/text.h"
#include "core/engine/measure/recorder.h"
#include "core/engine/runtime/allocation_journal.h"
#include "core/engine/runtime/operator_observer.h"
#include "core/engine/runtime/task_failure.h"
#include "core/engine/runtime/tensors.h"
#include "core/engine/training/trainer.h"
#include "core/model/layers/input_binding.h"

#include <c10/core/GradMode.h>

#include <utility>

namespace layerscope {

namespace {

/// The optimizer has its state from the second step on, and the cache of blocks has settled by the third.
constexpr int steps = 3;

/// cuBLAS takes a workspace at the first matrix product on each thread, and a GPU's backward pass has its own thread.
class Workspaces {
public:
    void during(const std::function<void(LayerStack&)>& step) {
        LayerStack layers;
        m_layers = &layers;
        const OperatorObservation observation(*this, /*withValues=*/false);
        try {
            step(layers);
        } catch (const std::exception&) {
            Failure failure = currentFailure();
            failure.place = layers.place();
            throw TaskFailure(std::move(failure));
        }
    }

    void start(const at::RecordFunction& function) {
        if (function.scope() == at::RecordScope::BACKWARD_FUNCTION)
            m_layers->followGradient(function.seqNr());
    }

    void end(const at::RecordFunction& function) {
        bool& taken = m_taken.at(m_layers->phase() == Phase::Backward ? 1 : 0);
        if (!taken && std::uncaught_exceptions() == 0 &&
            isOneOf(function.name(),
                    "aten::mm aten::addmm aten::bmm aten::baddbmm aten::addmv aten::dot aten::mkldnn_rnn_layer")) {
            taken = true;
            AllocationJournal::instance().tookWorkspace();
        }
    }

private:
    LayerStack* m_layers = nullptr;
    /// For the forward thread and the backward thread.
    std::array<bool, 2> m_taken{};
};

Allocations simulateTraining(LoadedModel& loaded, const Plan& plan, Workspaces& workspaces, OperatorLog* recorded) {
    Trainer trainer(loaded, plan.training.value(), Trainer::Use::Simulation, plan.quantization);
    AllocationJournal::instance().restart();
    for (int step = 1; step <= steps; ++step) {
        trainer.loadBatch();
        if (recorded && step == steps) // recording it changes no allocation
            *recorded = trainer.recordStep();
        else
            workspaces.during([&](LayerStack& layers) { trainer.step(layers); });
    }
    return AllocationJournal::instance().events();
}

Allocations simulateInference(LoadedModel& loaded, const Plan& plan, Workspaces& workspaces, OperatorLog* recorded) {
    const Adaptation quantized(loaded, plan.quantization, std::nullopt);
    AllocationJournal::instance().restart();
    const c10::NoGradGuard noGrad;
    Program& program = loaded.batchProgram();
    const auto pass = [&](LayerStack& layers) { program.run(program.arguments(loaded.inputs), &layers); };
    for (int step = 0; step < steps; ++step) {
        loaded.inputs.clear();
        loaded.inputs = loaded.batches->next();
        workspaces.during(pass);
    }
    Allocations events = AllocationJournal::instance().events();
    if (recorded) {
        LifetimeTracker tracker(loaded.device());
        *recorded = loaded.startStepTrace(tracker);
        Recorder(program, loaded.device()).recordStep(pass, tracker, *recorded);
        recorded->lifetimes = tracker.lifetimes();
    }
    return events;
}

} // namespace

Allocations simulate(LoadedModel& loaded, const Plan& plan, OperatorLog* recorded) {
    for (const auto& [name, parameter] : loaded.program().parameters())
        parameter.mutable_grad().reset();
    loaded.resize(plan.batch, plan.microbatch, plan.tokens);
    loaded.inputs.clear();
    Workspaces workspaces;
    try {
        return plan.training ? simulateTraining(loaded, plan, workspaces, recorded)
                             : simulateInference(loaded, plan, workspaces, recorded);
    } catch (TaskFailure& failed) {
        failed.failure.inputs = loaded.operatorLog.conditions.inputs;
        throw;
    }
}

} // namespace layerscope
