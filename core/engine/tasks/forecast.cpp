#include "core/engine/tasks/forecast.h"

#include "core/engine/tasks/dry_run.h"
#include "core/engine/training/rehearsal.h"
#include "core/engine/runtime/task_failure.h"
#include "core/base/error.h"
#include "core/model/input_binding.h"
#include "core/base/text.h"

#include <map>

namespace layerscope {

namespace {

class Forecaster {
public:
    Forecaster(LoadedModel& loaded, const RunSettings& settings, const Send& send)
        : m_loaded(loaded), m_settings(settings.forecast.value_or(ForecastSettings())), m_send(send),
          m_inputs(loaded.trace.conditions.inputs), m_plan{batchSizeOf(m_inputs), settings.microbatch,
                                                           settings.training} {
        if (m_settings.card)
            m_budget = m_settings.card->bytes - m_settings.contextBytes;
    }

    void run() {
        m_send(Progress{"Rehearsing a few steps"});
        Trace trace;
        const Allocations events = rehearse(m_loaded, m_plan, cublasWorkspaceBytes(m_settings.card), &trace);
        m_found.peaks = peaksOf(events, m_plan);
        if (m_budget)
            m_found.marginBytes = marginOf(events, *m_budget);
        m_send(trace);
        m_send(m_found);
        if (!m_budget)
            return;
        if (m_loaded.device().is_meta()) {
            searchBatches(*m_budget);
            m_send(m_found);
            tryAlternatives();
        } else {
            m_found.batchNote = "Other batch sizes were not tried, because each would take real steps on the CPU.";
        }
        m_send(m_found);
    }

private:
    ForecastPeaks peaksOf(const Allocations& events, const Plan& plan) const {
        ForecastPeaks peaks = replay(events, m_budget);
        peaks.batch = plan.batch;
        return peaks;
    }

    ForecastPeaks peaksOf(const Plan& plan) {
        return peaksOf(rehearse(m_loaded, plan, cublasWorkspaceBytes(m_settings.card)), plan);
    }

    ForecastPeaks peaksAt(std::int64_t batch) {
        if (!m_byBatch.contains(batch)) {
            m_send(Progress{c10::str("Trying a batch of ", batch)});
            const ForecastPeaks peaks = peaksOf({batch, m_plan.microbatch, m_plan.training});
            m_byBatch[batch] = peaks;
        }
        return m_byBatch[batch];
    }

    /// The largest that the graph takes, which an export may have bounded.
    std::int64_t batchCeiling() const {
        std::int64_t taken = m_plan.batch;
        // In inference every chunk is run, so there a search has to end somewhere.
        std::int64_t refused =
            std::max(taken, m_plan.microbatch && !m_plan.training ? 256 * *m_plan.microbatch : 1 << 24) + 1;
        while (refused - taken > 1) {
            const std::int64_t middle = (taken + refused) / 2;
            try {
                bindInputs(m_loaded.model(), m_inputs, middle);
                taken = middle;
            } catch (const Error&) {
                refused = middle;
            }
        }
        return taken;
    }

    void searchBatches(std::int64_t budget) {
        m_byBatch[m_plan.batch] = m_found.peaks;
        const std::int64_t ceiling = batchCeiling();
        try {
            if (ceiling == m_plan.batch)
                bindInputs(m_loaded.model(), m_inputs, ceiling > 1 ? ceiling - 1 : 2); // throws if the size is fixed
            const std::int64_t largest = largestFittingBatch(m_found.peaks, budget, ceiling,
                                                             [this](std::int64_t batch) { return peaksAt(batch); });
            m_found.largestBatch = largest;
            if (largest == ceiling)
                m_found.batchNote =
                    "Memory allows more, but no larger batch can be tried with this graph and these settings.";
            for (int quarters = 1; quarters < 4 && largest * quarters > 7; ++quarters)
                peaksAt(largest * quarters / 4);
        } catch (const Error& error) {
            m_found.batchNote = m_loaded.model().signature.fixedBecause.empty()
                                    ? error.what()
                                    : "No other batch size can be tried. " + fixedSizeAdvice(m_loaded.model());
        } catch (const std::exception&) {
            m_found.batchNote = "It fails at another batch size, which is probably fixed in the graph (" +
                                currentFailure().message +
                                "). Export it with dynamic_shapes=({0: torch.export.Dim.DYNAMIC},).";
        }
        for (const auto& [batch, peaks] : m_byBatch)
            m_found.byBatch.push_back(peaks);
    }

    /// Every layer that has parameters, but for the last.
    std::vector<std::string> allButTheLastLayer() const {
        std::vector<std::string> names;
        for (const auto& [name, parameter] : m_loaded.program().parameters())
            names.push_back(name);
        const std::string last = names.empty() ? "" : std::string(parentPath(names.back()));
        std::erase_if(names, [&](const std::string& name) { return parentPath(name) == last; });
        return names;
    }

    std::vector<std::pair<std::string, Plan>> alternativePlans() const {
        std::vector<std::pair<std::string, Plan>> plans;
        const auto add = [&](const std::string& change) -> Plan& { return plans.emplace_back(change, m_plan).second; };
        const auto addTraining = [&](const std::string& change) -> TrainSettings& {
            return add(change).training.emplace(m_plan.training.value_or(TrainSettings()));
        };
        if (const auto& training = m_plan.training) {
            const bool mixed = training->mixedPrecision != MixedPrecision::Off;
            addTraining(mixed ? "No mixed precision" : "Mixed precision").mixedPrecision =
                mixed ? MixedPrecision::Off : MixedPrecision::BFloat16;
            for (const auto& [change, optimizer] : {std::pair{"AdamW", Optimizer::AdamW},
                                                    {"SGD with momentum", Optimizer::Momentum},
                                                    {"Plain SGD", Optimizer::Sgd}}) {
                if (optimizer != training->optimizer &&
                    (optimizer != Optimizer::AdamW || training->optimizer != Optimizer::Adam))
                    addTraining(change).optimizer = optimizer;
            }
            if (auto frozen = allButTheLastLayer(); !frozen.empty())
                addTraining("All but the last layer frozen").frozen = std::move(frozen);
            if (!training->frozen.empty())
                addTraining("Nothing frozen").frozen.clear();
        }
        const std::int64_t chunk = std::min(m_plan.microbatch.value_or(m_plan.batch), m_plan.batch);
        for (const std::int64_t parts : {2, 4}) {
            if (chunk >= parts && m_found.largestBatch)
                add(c10::str("Microbatches of ", chunk / parts)).microbatch = chunk / parts;
        }
        return plans;
    }

    void tryAlternatives() {
        const auto plans = alternativePlans();
        int step = 0;
        for (const auto& [change, plan] : plans) {
            m_send(Progress{"Trying change", ++step, static_cast<int>(plans.size())});
            try {
                const ForecastPeaks peaks = peaksOf(plan);
                m_found.alternatives.push_back({change, peaks});
            } catch (const std::exception&) {
                continue; // a change that this model does not allow is not offered
            }
        }
    }

    LoadedModel& m_loaded;
    const ForecastSettings m_settings;
    const Send& m_send;
    const Inputs m_inputs;
    const Plan m_plan;
    std::optional<std::int64_t> m_budget;
    std::map<std::int64_t, ForecastPeaks> m_byBatch;
    Forecast m_found;
};

} // namespace

void forecast(const std::string& file, const RunSettings& settings, const Send& send) {
    onShapesAlone(file, settings, send, [&](LoadedModel& loaded) { Forecaster(loaded, settings, send).run(); });
}

} // namespace layerscope
